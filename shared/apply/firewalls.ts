// Gives the estate's firewalls and prefix lists the rules that an apply of their code would leave.
import type { CheckContext } from "../analysis/context.ts";
import { findJitRules, findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import { describeRule } from "../model/describe/phrases.ts";
import type { Scope } from "../model/estate.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Policy } from "../model/policy.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import { scopedId } from "../model/resource.ts";
import {
  type Direction,
  flattenPeers,
  listPeer,
  type Rule,
  type RulePeer,
  trafficOf,
  trafficOfAll,
} from "../model/rule.ts";
import { append, present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { isServedList, withDefaults, withRulePerEntry } from "./allowlists.ts";
import { type EarlierCode, type FirewallCode, findCode, hasNamedRules, isDeployed, notPreviewed } from "./code.ts";
import { reconcileServices } from "./controller.ts";
import { findAccessChanges, findOverwritten, findRenamedLists } from "./doubts.ts";
import { findFormerOwner, indexEarlierCode } from "./earlier.ts";
import { findLiveLists, updateList, withListIds, withLists } from "./lists.ts";
import { updatePolicy } from "./rules.ts";
import { findUndeclared, withUndeclared } from "./undeclared.ts";

export interface ApplyOptions {
  /** The code that the change starts from. */
  readonly base?: Baseline;
  /** Whichever tool deploys a firewall, the live rules that stay are those whose traffic the base does not declare. */
  readonly keepsUndeclared?: boolean;
}

export interface AppliedRules {
  readonly scopes: readonly Scope[];
  /** The hand-added rules that would go, by their firewall's scoped id. */
  readonly manual: ReadonlyMap<string, readonly Rule[]>;
  /** The firewalls that leave the code, each with its former entry. Their rules are left as they are. */
  readonly disowned: ReadonlyMap<FirewallContext, DesiredFirewall>;
  readonly notPreviewed: readonly NotPreviewed[];
}

const DOUBTS = {
  merge: "is taken to stay, as it would if it was added by hand",
  stack: "is taken to go, as it would unless it was added by hand",
};

/** driftwall's YAML states traffic and not rules, so a firewall that admits what it describes stays as it is. */
function fitsDescription(fw: FirewallContext, direction: Direction, baseline: Baseline): boolean {
  const described = fw.declared?.[direction];
  if (!described || fw.declared?.entries.some(isDeployed)) return false;
  const fits = ({ admitted }: Policy): boolean =>
    described.possible.covers(admitted) && admitted.covers(described.admitted);
  const live = fw.firewall[direction];
  return fits(live) || fits(live.without(findJitRules(fw, baseline)));
}

class Applier {
  readonly manual = new Map<string, Rule[]>();
  readonly disowned = new Map<FirewallContext, DesiredFirewall>();
  readonly notPreviewed: NotPreviewed[] = [];
  /** The prefix lists that change, by id. */
  readonly lists = new Map<string, RulePeer>();
  readonly #seenLists = new Set<string>();

  constructor(
    private readonly baseline: Baseline,
    private readonly options: ApplyOptions,
  ) {}

  apply(fw: FirewallContext, earlier: EarlierCode): Firewall {
    const { firewall } = fw;
    if (!fw.declared && earlier.dropped.length + (earlier.base?.length ?? 0) === 0) return firewall;
    const former = findFormerOwner(fw, earlier);
    if (former) {
      this.disowned.set(fw, former);
      return firewall;
    }
    this.notPreviewed.push(...findAccessChanges(fw, earlier.base));
    const [ingress, egress] = [this.#policy(fw, "ingress", earlier), this.#policy(fw, "egress", earlier)];
    if (ingress === firewall.ingress && egress === firewall.egress) return firewall;
    const entries = ingress.rules.flatMap(({ remote }) => remote);
    if (firewall.kind === "prefix-list") this.lists.set(firewall.id, listPeer(firewall.name, entries));
    return { ...firewall, ingress, egress };
  }

  #policy(fw: FirewallContext, direction: Direction, earlier: EarlierCode): Policy {
    const today = fw.firewall[direction];
    if (fitsDescription(fw, direction, this.baseline)) return today;
    const code = findCode(fw, direction, earlier);
    if (code.entries.length === 0 && !code.previous?.length) return today;
    const isDescription = code.entries.length > 0 && !code.entries.some(isDeployed);
    const live = isServedList(fw.firewall) ? withRulePerEntry(today) : today;
    const { keepsUndeclared } = this.options;
    const applied = (rules: readonly Rule[]): readonly Rule[] => withListIds(rules.filter(code.isApplied), fw.scope);
    const { policy, manual, doubtful } = updatePolicy(live, {
      mode: keepsUndeclared && code.mode !== "ignore" && !code.ignoresChanges ? "replace" : code.mode,
      written: withDefaults(applied(code.written), live),
      previous: code.previous && applied(code.previous),
      inBase: code.inBase,
      isManaged: (rule) => findManagedRules(fw, this.baseline).managed.has(rule),
      byName: hasNamedRules(fw) && !isDescription,
    });
    for (const rule of isDescription ? findUndeclared(manual, live, code.inBase) : manual)
      append(this.manual, scopedId(fw.firewall), rule);
    this.#updateLists(code, fw.scope);
    this.#noteUnknowns(code, doubtful);
    this.notPreviewed.push(...findOverwritten(code, direction), ...findRenamedLists(code, fw.scope));
    if (policy === live) return today;
    return keepsUndeclared ? withUndeclared(policy, live, code.inBase) : policy;
  }

  #updateLists({ written, previous = [] }: FirewallCode, scope: Scope): void {
    for (const peer of written.flatMap(({ remote }) => remote)) {
      const [list, other] = findLiveLists(peer, scope);
      if (!list || this.#seenLists.has(list.id)) continue;
      this.#seenLists.add(list.id);
      if (other || !list.entries) {
        const reason = other ? "several prefix lists have its name" : "its entries were not read";
        this.notPreviewed.push({ id: list.name, kind: "prefix-list", reason });
        continue;
      }
      const earlier = previous.flatMap(({ remote }) => remote).find(({ text }) => text === peer.text);
      const updated = updateList(list, peer, earlier, this.options.keepsUndeclared);
      if (updated) this.lists.set(list.id, updated);
    }
  }

  #noteUnknowns(code: FirewallCode, lacking: readonly Rule[]): void {
    const { entries, mode } = code;
    const [first] = entries;
    const written = code.written.filter((rule) => code.isApplied(rule) && !(code.ignoresChanges && rule.builtin));
    if (!first || (code.ignoresChanges && written.length === 0)) return;
    for (const { unresolved, remote, local = [], place = first.place } of written) {
      const [why] = present([unresolved, ...flattenPeers([...remote, ...local]).map((peer) => peer.unresolved)]);
      if (why) this.notPreviewed.push(notPreviewed({ ...first, place }, `a rule is not fully known: ${why.reason}`));
    }
    const owner = entries.find(({ partial }) => !partial);
    const ignored = trafficOfAll(code.written.filter((rule) => !code.isApplied(rule)));
    const doubtful = ignored.isEmpty() ? lacking : lacking.filter((rule) => !ignored.covers(trafficOf(rule)));
    if (!owner || doubtful.length === 0) return;
    const rules = listOf(doubtful.map(describeRule), 3);
    const fate = DOUBTS[mode === "stack" ? mode : "merge"];
    const reason = `what the code lacks (${rules}) ${fate}; a state, a plan or --base would tell`;
    this.notPreviewed.push(notPreviewed(owner, reason));
  }
}

/** `context` is that of `scopes`, with the code to apply as its baseline. No firewall is created, deleted or moved. */
export function applyRules(context: CheckContext, scopes: readonly Scope[], options: ApplyOptions): AppliedRules {
  const applier = new Applier(context.baseline, options);
  const earlierOf = indexEarlierCode(context, options.base);
  const applied = new Map(
    context.firewallContexts.map((fw) => [scopedId(fw.firewall), applier.apply(fw, earlierOf(fw))]),
  );
  const { lists, manual, disowned } = applier;
  const after = scopes.map((scope) => {
    const firewalls = scope.firewalls
      .map((each) => applied.get(scopedId(each)) ?? each)
      .map((each) => ({ ...each, ingress: withLists(each.ingress, lists), egress: withLists(each.egress, lists) }));
    const prefixLists = scope.prefixLists.map((list) => ({
      ...list,
      entries: lists.get(list.id)?.entries ?? list.entries,
    }));
    return { ...reconcileServices(scope, firewalls, context), prefixLists };
  });
  return { scopes: after, manual, disowned, notPreviewed: applier.notPreviewed };
}
