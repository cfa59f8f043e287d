import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that components can follow. */
export class Store<Value> {
  private readonly listeners = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  update(fields: Partial<Value>): void {
    this.set({ ...this.value, ...fields });
  }

  subscribe(listener: (value: Value) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, redraw] = useReducer<number, unknown>((count) => count + 1, 0);
  useLayoutEffect(() => store.subscribe(redraw), [store]);
  return store.value;
}
