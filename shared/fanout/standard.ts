// The stored copy of the baseline. A thousand workers cannot each fetch it from a repository.

import { loadBaseline } from "../baseline/load.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { messageOf } from "../util/errors.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { filesOf } from "./baseline.ts";
import { digestOf } from "./digest.ts";
import type { FleetPorts } from "./ports.ts";
import { BASELINE, BASELINE_REVISION } from "./records.ts";

/** What scopes are judged by. */
export interface Standard {
  readonly baseline: Baseline;
  /** Changes only when a file of the baseline does. */
  readonly revision: string;
}

/** What every step works with. */
export interface Job extends Standard {
  readonly ports: FleetPorts;
}

export class StoredStandard {
  readonly #ports: FleetPorts;
  #cached?: Standard;

  constructor(ports: FleetPorts) {
    this.#ports = ports;
  }

  async current(): Promise<Standard> {
    const { state } = this.#ports;
    const revision = await readDocument(state, BASELINE_REVISION);
    if (this.#cached?.revision === revision) return this.#cached;
    const packed = await readDocument(state, BASELINE);
    if (!packed) throw new Error("no baseline has loaded yet, so nothing can be judged");
    const baseline = await loadBaseline(packed.paths, filesOf(packed), { remote: this.#ports.remote });
    this.#cached = { baseline, revision: digestOf(packed) };
    return this.#cached;
  }

  /** Stores the source's baseline. If that does not load, the last that did stays in force, and this gives the cause. */
  async refresh(): Promise<string | undefined> {
    const { state, log } = this.#ports;
    const packed = await this.#ports.baseline().catch(messageOf);
    if (typeof packed === "string") {
      log({ level: "error", event: "baseline-failed", message: packed });
      return packed;
    }
    const revision = digestOf(packed);
    await updateDocument(state, BASELINE, () => packed);
    await updateDocument(state, BASELINE_REVISION, () => revision);
    return undefined;
  }
}
