import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import Module, { isBuiltin } from 'node:module';
import { fileURLToPath } from 'node:url';
import { callingBoot } from '../context.ts';
import { callerOf } from './caller.ts';
import { setProperty } from './snapshot.ts';

/** What the patches need to ask and to tell. */
export interface ChangeObserver {
  isShared(target: unknown): boolean;
  /** Gives a builtin module, which `load` gets from Node. */
  builtin(name: string, load: () => unknown): unknown;
  /** In a boot, code in this file has asked Node's own loader for a module, which that evaluates only once. */
  loadedOnce(specifier: string, file: string): void;
  /** The environment is about to be changed in a boot. */
  setting(undo: () => void): void;
}

/** Reading the whole environment is slow, so changes to it are noted as they are made. */
function journaled(environment: NodeJS.ProcessEnv, observer: ChangeObserver): NodeJS.ProcessEnv {
  const note = (key: string): void => {
    if (!callingBoot()) return;
    const before = environment[key];
    observer.setting(() => (before === undefined ? delete environment[key] : (environment[key] = before)));
  };
  return new Proxy(environment, {
    set(_, key: string, value) {
      note(key);
      return Reflect.set(environment, key, value);
    },
    defineProperty(_, key: string, property) {
      note(key);
      return Reflect.defineProperty(environment, key, property);
    },
    deleteProperty(_, key: string) {
      note(key);
      return Reflect.deleteProperty(environment, key);
    },
  });
}

/** Makes changes to shared objects visible and reversible, until the result is called. */
export function patchForUndo(observer: ChangeObserver): () => void {
  const { defineProperty, defineProperties } = Object;
  const { defineProperty: tryToDefine } = Reflect;
  const getBuiltinModule = process.getBuiltinModule.bind(process);

  /** signal-exit and graceful-fs keep their state in properties that could otherwise never be removed. */
  function removable(target: object, key: PropertyKey, property: PropertyDescriptor): PropertyDescriptor {
    if (!observer.isShared(target) || !callingBoot()) return property;
    const isFixed = Reflect.getOwnPropertyDescriptor(target, key)?.configurable === false;
    return isFixed ? property : { ...property, configurable: true };
  }

  const ofObject: Pick<ObjectConstructor, 'defineProperty' | 'defineProperties'> = {
    defineProperty: (target, key, property) => defineProperty(target, key, removable(target as object, key, property)),
    defineProperties(target, properties) {
      if (!observer.isShared(target)) return defineProperties(target, properties);
      const all = { ...properties } as Record<PropertyKey, PropertyDescriptor>;
      for (const key of Reflect.ownKeys(all)) ofObject.defineProperty(target, key, all[key] as PropertyDescriptor);
      return target;
    },
  };
  const ofReflect: Pick<typeof Reflect, 'defineProperty'> = {
    defineProperty: (target, key, property) => tryToDefine(target, key, removable(target, key, property)),
  };
  const ofProcess = {
    env: journaled(process.env, observer),
    getBuiltinModule: (name: string): unknown => observer.builtin(name, () => getBuiltinModule(name)),
  };
  const reverts = [
    assign(Object, ofObject),
    assign(Reflect, ofReflect),
    assign(process, ofProcess),
    watchNodesLoader(observer),
  ];
  return () => reverts.forEach((revert) => revert());
}

/** Node tells of its imports from version 22. */
function watchNodesLoader(observer: ChangeObserver): () => void {
  const IMPORTS = 'tracing:module.import:start';
  const original = Reflect.get(Module.prototype, 'require');
  function require(this: Module, id: string): unknown {
    if (callingBoot() && !isBuiltin(id)) observer.loadedOnce(id, callerOf(require));
    return original.call(this, id);
  }
  function onImport(message: unknown): void {
    const { url, parentURL } = message as { url: string; parentURL?: string };
    if (!callingBoot() || isBuiltin(url) || !parentURL?.startsWith('file:')) return;
    for (const file of [parentURL, fileURLToPath(parentURL)]) observer.loadedOnce(url, file);
  }
  const revert = assign(Module.prototype, { require });
  subscribe(IMPORTS, onImport);
  return () => {
    revert();
    unsubscribe(IMPORTS, onImport);
  };
}

/** Like `Object.assign`, until the result is called. What someone else has replaced by then is left to them. */
function assign(target: object, values: object): () => void {
  const before = Object.keys(values).map((key) => ({ key, property: Reflect.getOwnPropertyDescriptor(target, key) }));
  Object.assign(target, values);
  return () => {
    for (const { key, property } of before) {
      if (Reflect.get(target, key) === Reflect.get(values, key)) setProperty(target, key, property);
    }
  };
}
