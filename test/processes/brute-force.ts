/** Every order of some programs' calls, on a filesystem of its own. It shares no code with the checker, and skips nothing. */
export interface Program {
  name: string;
  calls: string[][];
}

interface Running {
  /** Its programs, the place of its next call in the first, and what that program holds. */
  left: Program[];
  at: number;
  seen: string;
  fd?: { file: number; offset: number; appends: boolean };
}

interface World {
  names: Record<string, number>;
  files: string[];
  processes: Running[];
}

/** The disks at the end of every order, and at every moment of one. */
export function everyDisk(programs: Program[], processes: number) {
  const [final, passing, visited] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const visit = (world: World): void => {
    const key = JSON.stringify(world);
    if (visited.has(key)) return;
    visited.add(key);
    const disk = Object.keys(world.names)
      .sort()
      .map((name) => `${name}=${world.files[world.names[name]]}`)
      .join(' ');
    passing.add(disk);
    if (world.processes.every(({ left }) => left.length === 0)) final.add(disk);
    for (const [process, { left }] of world.processes.entries()) {
      if (left.length === 0) continue;
      const next: World = JSON.parse(key);
      step(next, process);
      visit(next);
    }
  };
  const own = (process: number) => programs.filter((_, at) => at % processes === process);
  visit({
    names: { a: 0 },
    files: ['0'],
    processes: Array.from({ length: processes }, (_, process) => ({ left: own(process), at: 0, seen: '' })),
  });
  return { final, passing };
}

function step(world: World, process: number): void {
  const self = world.processes[process];
  const { name, calls } = self.left[0];
  if (self.at === 0) self.seen = name;
  self.seen += perform(world, self, calls[self.at++]);
  if (self.at === calls.length) world.processes[process] = { left: self.left.slice(1), at: 0, seen: '' };
}

function perform({ names, files }: World, self: Running, [call, name, other]: string[]): string {
  const { fd } = self;
  const exists = name in names;
  switch (call) {
    case 'open':
      if (exists ? other === 'wx+' : other === 'r+') return '!';
      if (!exists) names[name] = files.push('') - 1;
      if (other === 'w+') files[names[name]] = '';
      self.fd = { file: names[name], offset: 0, appends: other === 'a+' };
      return '';
    case 'write': {
      if (!fd) return '';
      const text = files[fd.file];
      const start = fd.appends ? text.length : fd.offset;
      fd.offset = start + self.seen.length;
      files[fd.file] = text.slice(0, start).padEnd(start, '\0') + self.seen + text.slice(fd.offset);
      return '';
    }
    case 'read':
      return fd ? files[fd.file] : '';
    case 'rename':
      if (!exists) return '!';
      if (names[other] === names[name]) return '';
      names[other] = names[name];
      delete names[name];
      return '';
    case 'link':
      if (!exists || other in names) return '!';
      names[other] = names[name];
      return '';
    case 'unlink':
      delete names[name];
      return exists ? '' : '!';
    case 'size':
      return exists ? String(files[names[name]].length) : '!';
    case 'list':
      return Object.keys(names).sort().join('');
    default:
      return '';
  }
}
