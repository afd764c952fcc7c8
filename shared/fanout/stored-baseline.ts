// The stored copy of the baseline. A thousand workers cannot each fetch it from a repository.

import { loadBaseline } from "../baseline/load.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { messageOf } from "../util/errors.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { hashJson } from "./hash.ts";
import { packedFiles } from "./packed-baseline.ts";
import type { FanOutPorts } from "./ports.ts";
import { BASELINE, BASELINE_REVISION } from "./records.ts";

export interface LoadedBaseline {
  readonly baseline: Baseline;
  /** Changes only when a file of the baseline does. */
  readonly revision: string;
}

/** The inputs of every task. */
export interface Job extends LoadedBaseline {
  readonly ports: FanOutPorts;
}

export class StoredBaseline {
  readonly #ports: FanOutPorts;
  #cached?: LoadedBaseline;

  constructor(ports: FanOutPorts) {
    this.#ports = ports;
  }

  async current(): Promise<LoadedBaseline> {
    const { state } = this.#ports;
    const revision = await readDocument(state, BASELINE_REVISION);
    if (this.#cached?.revision === revision) return this.#cached;
    const packed = await readDocument(state, BASELINE);
    if (!packed) throw new Error("no baseline has loaded yet, so nothing can be judged");
    const baseline = await loadBaseline(packed.paths, packedFiles(packed), { remote: this.#ports.remote });
    this.#cached = { baseline, revision: hashJson(packed) };
    return this.#cached;
  }

  /** Stores the source's baseline. If that does not load, keeps the last good one and returns the error. */
  async refresh(): Promise<string | undefined> {
    const { state, log } = this.#ports;
    const packed = await this.#ports.baseline().catch(messageOf);
    if (typeof packed === "string") {
      log({ level: "error", event: "baseline-failed", message: packed });
      return packed;
    }
    const revision = hashJson(packed);
    await updateDocument(state, BASELINE, () => packed);
    await updateDocument(state, BASELINE_REVISION, () => revision);
    return undefined;
  }
}
