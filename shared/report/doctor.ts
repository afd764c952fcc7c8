// The results of `driftwall doctor`.

import { SERVICE_LISTS } from "../model/service-lists/all.ts";
import { JIT_ACTION, laterReleaseOf, PATH_ACTIONS } from "../snapshot/permissions.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";
import { groupAlike, present } from "../util/collections.ts";
import { listOf, plural, printable } from "../util/words.ts";
import { groupFailures } from "./overview.ts";
import type { Paint } from "./text.ts";

/** One thing that was tried. Programs read these fields: add to them, but never rename or remove one. */
export interface Trial {
  readonly kind: "aws" | "azure" | "state" | "destination" | "github";
  readonly subject: string;
  readonly status: "ok" | "failed" | "skipped";
  readonly message: string;
  readonly hint?: string;
  /** The permissions whose calls failed. */
  readonly calls?: readonly string[];
  readonly scopes?: readonly string[];
}

const CLOUDS = { aws: "AWS", azure: "Azure" } as const;

/** Summarises a cloud's probes. The same failure in several regions of an account is one trial. */
export function cloudTrials(kind: keyof typeof CLOUDS, snapshots: readonly Snapshot[]): Trial[] {
  const subject = CLOUDS[kind];
  const inCloud = snapshots.filter(({ scope }) => scope.startsWith(`${kind}:`));
  const idsOf = (some: readonly Snapshot[]): string[] => some.map(({ scope }) => scope);
  const allowed = idsOf(inCloud.filter(({ errors, skipped }) => errors.length === 0 && !skipped));
  const excluded = idsOf(inCloud.filter(({ skipped }) => skipped));
  const summary = (status: Trial["status"], scopes: string[], message: string): Trial[] =>
    scopes.length > 0 ? [{ kind, subject, status, message, scopes }] : [];

  const failing = inCloud.filter(({ errors }) => errors.length > 0);
  const failed = groupAlike(failing, failureKey).flatMap((alike) =>
    groupFailures(alike[0]).map(
      (failure): Trial => ({
        kind,
        subject,
        status: "failed",
        ...failure,
        hint: hintFor(failure),
        scopes: idsOf(alike),
      }),
    ),
  );
  return [
    ...summary("ok", allowed, `every read is allowed in ${plural(allowed.length, "scope")}`),
    ...failed,
    ...summary("skipped", excluded, `the baseline excludes ${plural(excluded.length, "scope")}`),
  ];
}

/** Says so where the calls are all newer than the first release, whose roles lack them. */
function hintFor({ calls, hint }: Pick<Trial, "calls" | "hint">): string | undefined {
  const [release] = calls?.every(laterReleaseOf) ? calls.map(laterReleaseOf) : [];
  if (!hint || !release) return hint;
  const kinds = SERVICE_LISTS.filter(({ permissions }) => calls?.some((call) => call in permissions));
  const losses = [
    kinds.length > 0 && `the allowlists of ${listOf(kinds.map(({ kind }) => kind))} are not fully checked`,
    calls?.includes(JIT_ACTION) && "Defender's just-in-time rules are reported as drift",
    calls?.some((call) => PATH_ACTIONS.includes(call)) && "paths that need it are unknown",
  ].filter(Boolean);
  return `Added in release ${release}: scans work without it, but ${losses.join(", and ")}. ${hint}`;
}

function failureKey({ scope, errors }: Snapshot): string {
  const account = scope.split(":", 2);
  return JSON.stringify([account, errors.map(({ call, code, message }) => [call, code ?? message])]);
}

const STYLES = { ok: "low", failed: "high", skipped: "faint" } as const;
const INDENT = " ".repeat(9);

export function doctorText(trials: readonly Trial[], paint: Paint): string {
  const lines = trials.flatMap(({ subject, status, message, hint, calls, scopes }) => {
    // Every call is named, as the list is what the reader came for.
    const [first = "", ...details] = present([
      `${subject}: ${calls ? calls.join(", ") : message}`,
      calls && message,
      scopes && `In ${listOf(scopes)}`,
      hint,
    ]).map(printable);
    return [`${paint(STYLES[status], status.padEnd(INDENT.length))}${first}`, ...details.map((line) => INDENT + line)];
  });
  const problems = trials.filter(({ status }) => status === "failed").length;
  const conclusion = problems === 0 ? "Everything that was tested works." : `${plural(problems, "problem")} to mend.`;
  return `${lines.join("\n")}\n\n${paint("strong", conclusion)}\n`;
}
