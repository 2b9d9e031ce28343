import { subscribe } from 'node:diagnostics_channel';
import net from 'node:net';
import { bootStorage } from '../context.ts';
import { Replies } from '../replies.ts';
import { callingProcess } from '../virtual-process.ts';
import { patch, replace } from './patch.ts';

/** Lets a boot that listens see what its sockets send. */
export function watchReplies(): void {
  patch(net.Server.prototype, 'listen', (boot, args, original) => {
    boot.replies ??= new Replies(boot.loop, () => boot.disk.log.effects.length);
    return original(...args);
  });
  const socketIn = (message: unknown): net.Socket => (message as { socket: net.Socket }).socket;
  subscribe('net.server.socket', (message) => accept(socketIn(message)));
  subscribe('net.client.socket', (message) => callingProcess()?.replies?.connecting(socketIn(message)));
  // A stream calls these once its buffering is done, so the bytes really leave then.
  for (const name of ['_write', '_writev', '_final']) {
    replace(
      net.Socket.prototype,
      name,
      (original) =>
        function (this: unknown, ...args: unknown[]): unknown {
          const boot = callingProcess();
          if (boot?.alive) boot.replies?.sending(this as net.Socket, name === '_final');
          return original.apply(this, args);
        },
    );
  }
}

/** Node makes an accepted socket outside its server's async context, so its listeners would run outside the boot. */
function accept(socket: net.Socket): void {
  const boot = callingProcess();
  if (!boot) return;
  boot.replies?.accepted(socket);
  const emit = socket.emit.bind(socket) as (...args: unknown[]) => boolean;
  socket.emit = (...args: unknown[]): boolean => {
    // Modules that outlive the boot may go on using the connection.
    if (callingProcess() || !(boot.alive || boot.host.freshModules)) return emit(...args);
    let wasHeard = true;
    bootStorage.run(boot, () => boot.guard(() => (wasHeard = emit(...args))));
    return wasHeard;
  };
}
