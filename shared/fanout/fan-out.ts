// Scans an estate of any size through a queue and a state store. Every task is safe to repeat.
import type { Change } from "../alerts/alert.ts";
import { groupBy } from "../util/collections.ts";
import { noteChanges, rescan } from "./events.ts";
import { gather } from "./gather.ts";
import type { FanOutPorts } from "./ports.ts";
import { publish } from "./publish.ts";
import { type Job, StoredBaseline } from "./stored-baseline.ts";
import type { Task } from "./tasks.ts";
import { checkStored, listAccount, planRound, readLive } from "./worker.ts";

/** Keep one for each process, as it holds the baseline between tasks. */
export class FanOut {
  readonly #ports: FanOutPorts;
  readonly #baseline: StoredBaseline;

  constructor(ports: FanOutPorts) {
    this.#ports = ports;
    this.#baseline = new StoredBaseline(ports);
  }

  /** If it throws, the task should be delivered again. */
  async run(task: Task): Promise<void> {
    switch (task.kind) {
      case "plan": {
        const baselineFailure = await this.#baseline.refresh();
        return planRound(await this.#job(), baselineFailure);
      }
      case "list":
        return listAccount(await this.#job(), task.account, task.round);
      case "read":
        await readLive(await this.#job(), task.scope, task.round);
        return;
      case "rescan":
        return rescan(this.#ports, task, async () => {
          // The change may come from applying a merged baseline edit, which is not drift.
          await this.#baseline.refresh();
          return readLive(await this.#job(), task.scope, "");
        });
      case "judge":
        return checkStored(await this.#job(), task.scope);
      case "gather":
        return gather(await this.#job(), task.poll);
      case "publish":
        return publish(await this.#job(), task.edition);
    }
  }

  /** Schedules a rescan of each scope that the changes touch, for when they stop arriving. */
  async noteChanges(changes: readonly Change[]): Promise<void> {
    for (const [scope, own] of groupBy(changes, (change) => change.scope)) await noteChanges(this.#ports, scope, own);
  }

  async #job(): Promise<Job> {
    return { ...(await this.#baseline.current()), ports: this.#ports };
  }
}
