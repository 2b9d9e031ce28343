# Eight shards write their reports to one volume. The image holds your project, with its packages installed.
# When the job is complete, run this wherever the volume is mounted: npx powercut merge /reports/shard-*.json
apiVersion: batch/v1
kind: Job
metadata:
  name: powercut
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A shard that is run again searches the same share, and replaces its own report.
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: registry.example.com/your-project:1.0.0
          command:
            - sh
            - -c
            # Kubernetes counts from 0, and powercut from 1. A finding (status 1) is for the merge to report.
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              npx powercut check --depth 2 --budget 600 --workers 2 --no-out --json --shard "$shard/8" \
                > "/reports/$shard.part" || [ $? -eq 1 ] || exit 2
              mv "/reports/$shard.part" "/reports/shard-$shard.json"
          resources:
            requests:
              cpu: '2'
              memory: 1Gi
            limits:
              memory: 2Gi
          volumeMounts:
            - name: reports
              mountPath: /reports
      volumes:
        - name: reports
          persistentVolumeClaim:
            # It must allow ReadWriteMany.
            claimName: powercut-reports
