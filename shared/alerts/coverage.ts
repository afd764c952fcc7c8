// What a report can and cannot say of each scope. That a finding is absent means something only where it was looked for.

import type { CheckSetting } from "../baseline/model/baseline.ts";
import type { AlertCheck } from "../model/check-traits.ts";
import { UNREADABLE } from "../model/check-traits.ts";
import type { Listing } from "../model/estate.ts";
import type { Accepted, Finding, Report, ReportedScope } from "../model/report.ts";
import { ESTATE, parseScope, STATE_SCOPE, UNKNOWN } from "../model/resource.ts";
import { unreadScopes } from "../model/severity.ts";
import { byId, groupBy, unique } from "../util/collections.ts";
import type { Concern } from "./concern.ts";
import { concernOf, isMatch, unreadableScope } from "./concern.ts";
import type { Index, ScopeRecord } from "./records.ts";

export interface Extent {
  /** The ids of all the scopes that there now are. Without it, only a skipped scope is retired. */
  readonly estate?: readonly string[];
  /** Where `estate` is the whole story, if not everywhere. */
  readonly purview?: (scope: string) => boolean;
  /** The scopes whose news is wanted, if not all. The report lists the others, but need not hold their findings. */
  readonly only?: (scope: string) => boolean;
  /** The baseline's `checks`. A finding that goes because its check was switched off is not resolved. */
  readonly checks?: readonly CheckSetting[];
  /** When each scope was read, for a report that is merged from several. Left out, it is the report's time. */
  readonly readAt?: ReadonlyMap<string, string>;
}

/** What one report shows of one scope. */
export interface Sight {
  readonly scope: string;
  readonly time: string;
  readonly concerns: readonly Concern[];
  readonly accepted: readonly Accepted[];
  /** The scope was removed or excluded. */
  readonly retired: boolean;
  /** Whether the scan lists it as one of a cloud's scopes, or leaves it out on purpose. */
  readonly listing: "watched" | "excluded" | undefined;
  readonly seenThrough: ScopeRecord["seenThrough"];
  /** Whether everything that this concern depends on was read. */
  vouchesFor(concern: Concern): boolean;
  /** Names what this concern might depend on and is missing with no read having failed. */
  blindSpotsOf(concern: Concern): readonly string[];
  isSwitchedOff(concern: Concern): boolean;
  /** Whether a failed read alone could have brought this concern about. */
  couldBeMirage(concern: Concern): boolean;
}

/** It names no real scope, but stands for those that could not be listed, or for the ledger. */
export function isStandIn(scope: string): boolean {
  return scope === STATE_SCOPE || scope.split(":").includes(UNKNOWN);
}

function standsFor(standIn: string, scope: string): boolean {
  const parts = scope.split(":");
  return standIn.split(":").every((part, index) => part === UNKNOWN || part === parts[index]);
}

/** These say that no way through was found, which may be for want of what was not read. */
const BLOCKAGES: readonly AlertCheck[] = ["lb-traffic-blocked", "lb-health-check-blocked", "flow-blocked"];

const KINDS: readonly Listing[] = ["firewalls", "natGateways", "publicAddresses", "clusters"];

const SCOPE_ID = /\b(?:aws:\w+:[a-z\d-]+|azure:[a-z\d-]+)/g;

export class Coverage {
  readonly #report: Report;
  readonly #listed: ReadonlyMap<string, ReportedScope>;
  readonly #unread: readonly string[];
  readonly #findings: ReadonlyMap<string, Finding[]>;
  readonly #accepted: ReadonlyMap<string, Accepted[]>;
  readonly #estate: ReadonlySet<string> | undefined;
  readonly #undiscovered: readonly string[];
  /** The regions of an account that is excluded whole are not listed, so a stand-in is skipped in their place. */
  readonly #skippedStandIns: readonly string[];
  /** The findings about parts of the baseline that could not be read, such as a module. */
  readonly #baselineGaps: readonly string[];
  readonly #purview: (scope: string) => boolean;
  readonly #only: (scope: string) => boolean;
  readonly #checks: readonly CheckSetting[];
  readonly #readAt: Extent["readAt"];

  constructor(report: Report, { estate, purview = () => true, only = () => true, checks = [], readAt }: Extent) {
    this.#report = report;
    this.#listed = byId(report.scopes);
    this.#unread = unreadScopes(report).map(({ id }) => id);
    this.#findings = groupBy(report.findings, ({ scope }) => scope);
    this.#accepted = groupBy(report.accepted, ({ scope }) => scope);
    this.#estate = estate && new Set(estate);
    this.#undiscovered = [...(estate ?? []), ...this.#unread].filter(isStandIn);
    this.#skippedStandIns = report.scopes.flatMap(({ id, status }) =>
      status === "skipped" && isStandIn(id) ? id : [],
    );
    this.#baselineGaps = (this.#findings.get(ESTATE) ?? [])
      .filter(({ check }) => check === "reference-unresolved")
      .map(({ id }) => id);
    this.#purview = purview;
    this.#only = only;
    this.#checks = checks;
    this.#readAt = readAt;
  }

  /** The scopes that the report bears on. All others are left alone. */
  scopes(index: Index): string[] {
    const tracked = index
      .filter(({ scope, kind }) => kind === "indirect" || this.#hasRecovered(scope) || this.#isGone(scope))
      .map(({ scope }) => scope);
    const others = [...this.#findings.keys(), ...tracked].filter((scope) => !this.#estate?.has(scope));
    return unique([...this.#listed.keys(), ...others]).filter(this.#only);
  }

  sightOf(scope: string, record: ScopeRecord): Sight {
    const listed = this.#listed.get(scope);
    const findings = this.#findings.get(scope) ?? [];
    // `firewall-missing` lies in no scope, and a shared VPC's owner sees the groups of accounts that are not read.
    const indirect = !listed && (record.seenThrough !== undefined || (!record.time && findings.length > 0));
    const complete = indirect ? this.#readsAsWidelyAs(scope, record) : listed?.status === "complete";
    const retired =
      listed?.status === "skipped" ||
      (findings.length === 0 &&
        !this.#hasRecovered(scope) &&
        (record.seenThrough?.read ?? [scope]).every((each) => this.#isGone(each)));
    const isUnread = listed?.status === "partial" || listed?.status === "failed";
    return {
      scope,
      time: new Date(this.#readAt?.get(scope) ?? this.#report.time).toISOString(),
      concerns: retired ? [] : [...findings.map(concernOf), ...(isUnread ? [unreadableScope(listed)] : [])],
      accepted: this.#accepted.get(scope) ?? [],
      retired,
      listing: this.#listingOf(scope),
      seenThrough: indirect ? this.#seenThrough(scope, complete ? undefined : record.seenThrough) : undefined,
      vouchesFor: (concern) =>
        concern.check === UNREADABLE
          ? listed !== undefined || this.#hasRecovered(scope)
          : complete && !this.#lacksGatewayOf(concern),
      blindSpotsOf: ({ check }) => {
        if (check === UNREADABLE) return [];
        const uncollected = KINDS.filter((kind) => listed?.collected?.includes(kind) === false);
        return check === "internet-exposure" || check === "reference-unresolved"
          ? uncollected
          : [...uncollected, ...this.#baselineGaps];
      },
      isSwitchedOff: (concern) =>
        this.#checks.find(({ check, match }) => check === concern.check && isMatch(match, concern))?.severity === "off",
      couldBeMirage: ({ check, reach }) =>
        check === UNREADABLE ||
        (isUnread && (reach === "unknown" || BLOCKAGES.includes(check))) ||
        (check === "reference-unresolved" && this.#unread.length > 0),
    };
  }

  #listingOf(scope: string): Sight["listing"] {
    const status = this.#listed.get(scope)?.status;
    if (!status) return this.#skippedStandIns.some((standIn) => standsFor(standIn, scope)) ? "excluded" : undefined;
    if (status === "skipped") return "excluded";
    return parseScope(scope).cloud && !isStandIn(scope) ? "watched" : undefined;
  }

  #isGone(scope: string): boolean {
    if (this.#listingOf(scope) === "excluded") return true;
    if (this.#listed.has(scope)) return false;
    if (!this.#estate || this.#estate.has(scope) || scope === ESTATE || !this.#purview(scope)) return false;
    return !this.#undiscovered.some((standIn) => standsFor(standIn, scope));
  }

  /** A stand-in is in a report only while it fails. */
  #hasRecovered(scope: string): boolean {
    if (!isStandIn(scope) || this.#listed.has(scope)) return false;
    return this.#report.scopes.some(({ id }) => scope === STATE_SCOPE || standsFor(scope, id));
  }

  /** A NAT finding also rests on the ledger, and on the scope of the gateway that it names. */
  #lacksGatewayOf({ check, notes, involves }: Concern): boolean {
    if (!check.startsWith("nat-")) return false;
    const named = [...notes, ...involves].flatMap((text) => text.match(SCOPE_ID) ?? []);
    return this.#unread.some((unread) => unread === STATE_SCOPE || named.some((scope) => standsFor(unread, scope)));
  }

  /** Of the report's scopes, those with a status that could have shown a finding about one that is not read itself. */
  #around(scope: string, ...statuses: ReportedScope["status"][]): string[] {
    const { region } = parseScope(scope);
    return this.#report.scopes
      .filter(({ id, status }) => statuses.includes(status) && (!region || parseScope(id).region === region))
      .map(({ id }) => id);
  }

  #seenThrough(scope: string, kept: ScopeRecord["seenThrough"]): ScopeRecord["seenThrough"] {
    if (kept && !this.#findings.has(scope)) return kept;
    return {
      read: unique([...(kept?.read ?? []), ...this.#around(scope, "complete", "partial")]),
      // A participant's group is known only through the owner of its VPC, so there a partial read is never enough.
      lacking: kept?.lacking ?? this.#around(scope, "failed", ...(parseScope(scope).cloud ? [] : ["partial" as const])),
    };
  }

  #readsAsWidelyAs(scope: string, { seenThrough }: ScopeRecord): boolean {
    if (!seenThrough) return false;
    const lackedBefore = new Set(seenThrough.lacking);
    const wasRead = new Set(this.#around(scope, "complete", "partial"));
    return (
      seenThrough.read.every((id) => wasRead.has(id) || this.#isGone(id)) &&
      this.#around(scope, "partial", "failed").every((id) => lackedBefore.has(id))
    );
  }
}
