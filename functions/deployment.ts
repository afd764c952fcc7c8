// Connects the fan-out to what is the same on every cloud: the baseline, the secret, the collectors and the destinations.
import { readFile } from "node:fs/promises";
import { Clouds, type CollectOptions } from "../adapters/collect.ts";
import { destinationsFrom } from "../adapters/destinations.ts";
import { readGitHubBaseline } from "../adapters/github/baseline.ts";
import { gitHubFromEnvironment } from "../adapters/github/github.ts";
import type { Environment } from "../adapters/http.ts";
import { readTerraformState } from "../adapters/terraform-state.ts";
import { filesOf, type PackedBaseline, packBaseline, packedBaselineSchema } from "../shared/fanout/baseline.ts";
import { Fleet } from "../shared/fanout/fleet.ts";
import type { FleetPorts } from "../shared/fanout/ports.ts";
import { parseSettings, selectScopes } from "../shared/fanout/settings.ts";
import { openFixPulls } from "../shared/fix/pulls.ts";
import { messageOf } from "../shared/util/errors.ts";
import { secretEnvironment } from "./secret.ts";

/** GitHub gets only a part of a function's time, so that an alert still goes out when it is slow. */
const BASELINE_MS = 90_000;
const PULLS_MS = 90_000;

/** What the cloud that runs the functions provides. */
export interface Host extends Pick<FleetPorts, "queue" | "state" | "log"> {
  /** Holds DRIFTWALL_SETTINGS, and whatever variables of destinations and GitHub are no secret. */
  readonly env: Environment;
  /** The baseline that was packed with the code. */
  readonly baselineFile: string | URL;
  readonly collect?: CollectOptions;
  readonly readSecret: (name: string) => Promise<string>;
}

export function deployedFleet({ env, baselineFile, collect, readSecret, ...ports }: Host): Fleet {
  const settings = parseSettings(env.DRIFTWALL_SETTINGS);
  const { secret, github, reportLocation } = settings;
  const remote = (url: string): Promise<string> =>
    readTerraformState(url, { azureCredential: collect?.azureCredential });

  // It is read each time that it is needed, so that rotating it needs no deployment.
  async function withSecret(): Promise<Environment> {
    const text = await readSecret(secret).catch((error: unknown) => {
      throw new Error(`could not read the secret ${secret}: ${messageOf(error)}`);
    });
    return { ...env, ...secretEnvironment(secret, text) };
  }

  async function baseline(): Promise<PackedBaseline> {
    if (github) {
      const patience = { deadline: Date.now() + BASELINE_MS };
      const { files } = await gitHubFromEnvironment(await withSecret(), github.repository, patience).checkout(
        github.ref,
      );
      return packBaseline(github.paths, files, remote);
    }
    const packed = packedBaselineSchema.parse(JSON.parse(await readFile(baselineFile, "utf8")));
    return packed.remotes.length > 0 ? packBaseline(packed.paths, filesOf(packed), remote) : packed;
  }

  return new Fleet({
    ...ports,
    baseline,
    remote,
    openPulls:
      github &&
      (async (estate) => {
        const patience = { deadline: Date.now() + PULLS_MS };
        return openFixPulls(await readGitHubBaseline(await withSecret(), github, patience), estate);
      }),
    reportLocation,
    clouds: (written) => new Clouds(selectScopes(settings, written), collect),
    destinations: async (notify) => destinationsFrom(await withSecret(), notify),
    now: () => new Date(),
  });
}
