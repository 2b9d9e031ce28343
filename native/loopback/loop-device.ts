/**
 * A real power cut, with no hardware. A filesystem is mounted from an image file through a loop device, so the image
 * holds only what the kernel has written out. An atomic copy of it is the disk that a power cut would leave.
 */
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { DIR_NAME, PAGE } from '../../faults/disk/view.ts';
import { HOST, RECIPES, type RealFilesystem, type Recipe } from './filesystems.ts';
import { MountNamespace } from '../mount-namespace.ts';
import { requireKernel, run, type Tool } from './tools.ts';

/** The name of an image file. */
export type Image = string;

const LEAST_IMAGE_BYTES = 512 * 2 ** 20;
const IMAGES_PER_HOST = 8;
/** Every Linux has this folder, so nothing need be made. Only the namespace sees it covered. */
const IN_MEMORY = '/dev/shm';
const MOUNT = 'mount';
const UNRELATED = `${MOUNT}/unrelated`;
const SEE_LOG = 'See what the kernel says in `dmesg`.';

/** Makes, mounts and copies images of one real filesystem. The images are sparse, and lie in memory. */
export class LoopDevice {
  readonly namespace: MountNamespace;
  readonly mountPoint: string;
  /** The folder under test on the mounted image, for this process. */
  readonly dir: string;
  /** The same for a command that has entered the namespace. */
  readonly dirInside: string;
  /** The filesystem as mkfs left it. Mount only copies of it. */
  readonly blank: Image;
  readonly #recipe: Recipe;
  // `mount` shares a loop device between files that it takes for the same, so no two devices use the same names.
  readonly #host = randomUUID();
  #images = 0;

  constructor(namespace: MountNamespace, recipe: Recipe, bytes: number) {
    this.namespace = namespace;
    this.#recipe = recipe;
    run(namespace.enter('mount', '-n', '-t', 'tmpfs', '-o', 'mode=700', 'powercut', IN_MEMORY), SEE_LOG);
    this.mountPoint = this.outside(MOUNT);
    this.dir = `${this.mountPoint}/${DIR_NAME}`;
    this.dirInside = this.inside(`${MOUNT}/${DIR_NAME}`);
    for (const folder of [this.#host, MOUNT]) fs.mkdirSync(this.outside(folder));
    this.#format(`${this.#host}.img`, HOST, bytes * IMAGES_PER_HOST);
    this.#mount(`${this.#host}.img`, HOST, this.#host);
    this.blank = this.#newImage();
    this.#format(this.blank, recipe, bytes);
  }

  /** The path, for a command that has entered the namespace, of something in the folder that holds the images. */
  inside(name: string): string {
    return `${IN_MEMORY}/${name}`;
  }

  /** The same for this process. */
  outside(name: string): string {
    return this.namespace.outside(this.inside(name));
  }

  /** A new image on which `dir` holds what `fill` puts there, all of it on the disk. */
  prepare(fill: (dir: string) => void): Image {
    const image = this.copy(this.blank);
    this.mount(image);
    fs.mkdirSync(this.dir);
    fs.writeFileSync(this.outside(UNRELATED), '');
    fill(this.dir);
    this.unmount();
    return image;
  }

  /** Of a mounted image this is a power cut: the copy holds what had reached the disk, and nothing of the page cache. */
  copy(image: Image): Image {
    const copy = this.#newImage();
    fs.copyFileSync(this.outside(image), this.outside(copy), fs.constants.COPYFILE_FICLONE_FORCE);
    return copy;
  }

  discard(image: Image): void {
    fs.unlinkSync(this.outside(image));
  }

  /** One image is mounted at a time, since copies share a UUID. */
  mount(image: Image): void {
    this.#mount(image, this.#recipe, MOUNT);
  }

  unmount(): void {
    run(this.namespace.enter('umount', '-n', this.inside(MOUNT)), SEE_LOG);
  }

  /** Puts the disk as a power cut left it in the place of the mounted image, which is discarded. */
  reboot(mounted: Image, cut: Image): Image {
    this.unmount();
    this.discard(mounted);
    this.mount(cut);
    return cut;
  }

  /** Makes the name changes and sizes so far durable, as the filesystem's own timer would. */
  commitJournal(): void {
    const { commit } = this.#recipe;
    if (commit) run(this.namespace.enter(...commit(this.inside(MOUNT))), SEE_LOG);
    else fs.appendFileSync(this.outside(UNRELATED), '.', { flush: true });
  }

  /** Writes out some of a file's pages and none of its metadata, as memory pressure would. */
  writeBack(path: string, pages: readonly number[]): void {
    const wanted = new Set(pages);
    const commands = [...wanted]
      .filter((first) => !wanted.has(first - 1))
      .flatMap((first) => {
        let count = 1;
        while (wanted.has(first + count)) count++;
        // xfs_io takes one flag at a time: start the writing, and then wait for it.
        return ['-w', '-a'].flatMap((flag) => ['-c', `sync_range ${flag} ${first * PAGE} ${count * PAGE}`]);
      });
    run(['xfs_io', '-r', ...commands, path], SEE_LOG);
  }

  #newImage(): Image {
    return `${this.#host}/${this.#images++}.img`;
  }

  #format(image: Image, { mkfs }: Recipe, bytes: number): void {
    fs.writeFileSync(this.outside(image), '');
    fs.truncateSync(this.outside(image), bytes);
    run(this.namespace.enter(...mkfs, this.inside(image)), 'The images lie in memory: free some.');
  }

  #mount(image: Image, { type, options }: Recipe, at: string): void {
    const paths = [this.inside(image), this.inside(at)];
    run(
      this.namespace.enter('mount', '-n', '-t', type, '-o', ['loop', ...options].join(), ...paths),
      `The kernel needs ${type} (\`modprobe ${type}\`) and a free loop device. ${SEE_LOG}`,
    );
  }
}

/** Lends `work` a device whose images have room for `bytes` of files. Nothing of it outlives the work or the process. */
export async function withLoopDevice<Result>(
  filesystem: RealFilesystem,
  work: (device: LoopDevice) => Result | Promise<Result>,
  bytes = 0,
): Promise<Result> {
  requireLoopDevice(filesystem);
  const namespace = await MountNamespace.asRoot();
  try {
    const size = LEAST_IMAGE_BYTES * (1 + Math.round((3 * bytes) / LEAST_IMAGE_BYTES));
    return await work(new LoopDevice(namespace, RECIPES[filesystem], size));
  } finally {
    namespace.close();
  }
}

export function requireLoopDevice(filesystem: RealFilesystem): void {
  const { mkfs, commit } = RECIPES[filesystem];
  const tools: Tool[] = ['unshare', 'nsenter', 'mount', 'umount', 'xfs_io', HOST.mkfs[0], mkfs[0]];
  requireKernel([...new Set(commit ? [...tools, commit('')[0]] : tools)]);
}
