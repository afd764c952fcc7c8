// Scans an estate of any size through a queue and a state store. Every task is safe to repeat.
import type { Change } from "../alerts/concern.ts";
import { groupBy } from "../util/collections.ts";
import { noteChanges, rescan } from "./events.ts";
import { gather } from "./gather.ts";
import type { FleetPorts } from "./ports.ts";
import { publish } from "./publish.ts";
import { type Job, StoredStandard } from "./standard.ts";
import type { Task } from "./tasks.ts";
import { judgeStored, listAccount, planRound, readLive } from "./worker.ts";

/** Keep one for each process, as it holds the baseline between tasks. */
export class Fleet {
  readonly #ports: FleetPorts;
  readonly #standard: StoredStandard;

  constructor(ports: FleetPorts) {
    this.#ports = ports;
    this.#standard = new StoredStandard(ports);
  }

  /** If it throws, the task should be delivered again. */
  async run(task: Task): Promise<void> {
    switch (task.kind) {
      case "plan": {
        const baselineFailure = await this.#standard.refresh();
        return planRound(await this.#job(), baselineFailure);
      }
      case "list":
        return listAccount(await this.#job(), task.account, task.round);
      case "read":
        await readLive(await this.#job(), task.scope, task.round);
        return;
      case "rescan":
        return rescan(this.#ports, task, async () => {
          // The change may be the applying of a merge, which is no drift.
          await this.#standard.refresh();
          return readLive(await this.#job(), task.scope, "");
        });
      case "judge":
        return judgeStored(await this.#job(), task.scope);
      case "gather":
        return gather(await this.#job(), task.poll);
      case "publish":
        return publish(await this.#job(), task.edition);
    }
  }

  /** Has each scope that the changes touch read again, once they have settled. */
  async noteChanges(changes: readonly Change[]): Promise<void> {
    for (const [scope, own] of groupBy(changes, (change) => change.scope)) await noteChanges(this.#ports, scope, own);
  }

  async #job(): Promise<Job> {
    return { ...(await this.#standard.current()), ports: this.#ports };
  }
}
