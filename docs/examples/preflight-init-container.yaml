# The service starts only on a volume that keeps what is flushed, and has room.
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  # Preflight must run as the service does, since it also probes the right to write.
  securityContext: { runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 }
  initContainers:
    - name: preflight
      image: app # Any image with Node and powercut installed in its working directory.
      command: [node_modules/.bin/powercut, preflight, /data, --min-free, 2G]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: [{ name: data, mountPath: /data }]
  containers:
    - name: app
      image: app
      volumeMounts: [{ name: data, mountPath: /data }]
  volumes:
    - name: data
      persistentVolumeClaim: { claimName: data }
