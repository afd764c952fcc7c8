// Random AWS estates: the spokes a and b, which are peered too, and a hub with central egress and a public NLB for b.
import fc from "fast-check";
import { allow } from "../../support/aws.ts";
import { anNlb, withReplies } from "../../support/front-ends.ts";
import { anAwsEstate } from "../../support/hub.ts";
import { OPEN_ACL } from "../../support/vpc.ts";
import { holds, mostly, oneOf, type Walked, words } from "./support.ts";

const NAMES = ["a", "b", "hub"];
const BLOCKS = ["0.0.0.0/0", "10.1.0.0/16", "10.2.0.0/16", "10.3.0.0/16"];
const [A, B, NLB, OUTSIDE] = ["10.1.1.10", "10.2.1.10", "10.3.3.200", "203.0.113.9"];
const SUBNETS = { 1: ["routes", "acl"], 2: ["linkRoutes", "linkAcl"], 3: ["publicRoutes"] };

/** The longest prefix comes first. */
const routesTo = (targets) =>
  fc
    .tuple(targets, fc.dictionary(oneOf("10.0.0.0/15", "10.2.0.0/15"), targets))
    .map(([rest, some]: [string, object]) => [
      ...Object.entries(some).map((entry) => entry.join(" ")),
      `0.0.0.0/0 ${rest}`,
    ]);
const entries = mostly(
  OPEN_ACL,
  words(oneOf("deny tcp/22", "deny all"), oneOf(...BLOCKS)).map((deny) => [deny, ...OPEN_ACL]),
  12,
);
const acl = fc.record({ inbound: entries, outbound: entries });

function aVpc(name: string) {
  const routes = routesTo(oneOf("tgw-1", "tgw-1", `nat-${name}`, "igw-1", ...(name === "hub" ? [] : ["pcx-1"])));
  const peered = fc.constant(["10.0.0.0/14 pcx-1", "0.0.0.0/0 tgw-1"]);
  return fc.record({
    routes: mostly(["0.0.0.0/0 tgw-1"], name === "hub" ? routes : fc.oneof(routes, peered), 2),
    linkRoutes: mostly([`0.0.0.0/0 nat-${name}`], routes, 2),
    publicRoutes: mostly(["10.0.0.0/8 tgw-1", "0.0.0.0/0 igw-1"], routes, 5),
    acl,
    linkAcl: acl,
  });
}

const table = (name: string) =>
  mostly(
    ["10.1.0.0/16 a", "10.2.0.0/16 b", "0.0.0.0/0 hub"],
    fc.oneof(
      routesTo(oneOf(...NAMES, "blackhole")),
      fc.constant(name === "hub" ? ["10.1.0.0/16 a"] : ["0.0.0.0/0 hub"]),
    ),
  );
const each = (make) => fc.record(Object.fromEntries(NAMES.map((name) => [name, make(name)])));

const placeOf = (address: string) => {
  const [first, second, third] = address.split(".").map(Number);
  return first === 10 ? { vpc: NAMES[second - 1], subnet: third } : undefined;
};
const next = (routes: string[], address: string) =>
  routes.map((text) => text.split(" ")).find(([block]) => holds(block, address))?.[1];

function aclPasses({ vpcs }, { vpc, subnet }, direction: string, remote: string, port: number) {
  const lines = (vpcs[vpc][SUBNETS[subnet][1]]?.[direction] ?? OPEN_ACL).map((text) => text.split(" "));
  return (
    lines.find(([, service, block]) => ["all", `tcp/${port}`].includes(service) && holds(block, remote))[0] === "allow"
  );
}

/** Gives the source addresses that the packet has had, and the devices that it met, or why it is lost. */
function send(spec, start: string, source: string, destination: string, port: number, isReply = false) {
  const [sources, met, goal] = [[source], new Set<string>(), placeOf(destination)];
  let at = placeOf(start);
  const move = (to) => {
    const from = at;
    at = to;
    if (from.vpc === to.vpc && from.subnet === to.subnet) return true;
    return aclPasses(spec, from, "outbound", destination, port) && aclPasses(spec, to, "inbound", sources.at(-1), port);
  };
  for (let left = 20; left > 0; left -= 1) {
    if (at.vpc === goal?.vpc) return move(goal) ? { sources, met } : { lost: "ACL" };
    const target = next(spec.vpcs[at.vpc][SUBNETS[at.subnet][0]], destination);
    const sender = placeOf(sources.at(-1));
    met.add(target.slice(0, 3));
    if (target === "pcx-1") {
      if (sender?.vpc !== at.vpc || !goal || goal.vpc === "hub") return { lost: "route" };
      return move(goal) ? { sources, met } : { lost: "ACL" };
    }
    if (target === "igw-1")
      return !goal && sender.vpc === at.vpc && sender.subnet === 3 ? { sources, met } : { lost: "route" };
    if (target === "tgw-1") {
      if (!move({ vpc: at.vpc, subnet: 2 })) return { lost: "ACL" };
      at = { vpc: next(spec.tables[at.vpc], destination), subnet: 2 };
      if (!NAMES.includes(at.vpc)) return { lost: at.vpc ?? "route" };
      continue;
    }
    if (isReply) return { lost: "route" };
    if (!move({ vpc: at.vpc, subnet: 3 })) return { lost: "ACL" };
    const translated = `10.${NAMES.indexOf(at.vpc) + 1}.3.5`;
    if (sources.includes(translated)) break;
    sources.push(translated);
  }
  return { lost: "loop" };
}

/** The reply goes back to each NAT gateway in turn. */
function connect(spec, source: string, destination: string, port = 22) {
  const { lost, sources, met } = send(spec, source, source, destination, port);
  if (lost) return { outcome: "blocked", by: lost };
  if (destination === B && !holds(spec.admits, sources.at(-1))) return { outcome: "blocked", by: "group" };
  const stops = placeOf(destination) ? [...sources, destination] : sources;
  const isAnswered = stops.slice(1).every((stop, at) => !send(spec, stop, destination, stops[at], 40_000, true).lost);
  return isAnswered
    ? { outcome: "allowed", by: [...met].sort((a, b) => a.localeCompare(b)).join("+") }
    : { outcome: "blocked", by: "reply" };
}

function walk(spec): Walked {
  const { vpcs, tables, admits, hasNlb } = spec;
  const estate = anAwsEstate({
    vpcs: { ...vpcs, b: { ...vpcs.b, ingress: [allow("tcp/22", admits)] } },
    gateways: { "tgw-1": { owner: "hub", tables } },
    peerings: { "pcx-1": ["a", "b"] },
  });
  const isPublic = hasNlb && next(vpcs.hub.publicRoutes, OUTSIDE) === "igw-1";
  const exposure = isPublic ? connect(spec, NLB, B) : { outcome: "blocked", by: "no way in" };
  const direct = connect(spec, A, B);
  const goesRound = exposure.outcome === "allowed" && connect(spec, A, "192.0.2.200", 443).outcome === "allowed";
  return {
    snapshots: hasNlb ? withReplies(estate, 2, anNlb("hub", 3, { targets: [B], targetPort: 22 })) : estate,
    questions: [
      {
        from: "group:a",
        to: "group:b",
        ...(direct.outcome === "blocked" && goesRound ? { outcome: "allowed", by: "Internet" } : direct),
      },
      { from: "group:a", to: OUTSIDE, ...connect(spec, A, OUTSIDE) },
    ],
    exposure: { target: "b", ...exposure },
  };
}

export const awsEstates = fc
  .record({
    vpcs: each(aVpc),
    tables: each(table),
    admits: oneOf("0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/16", "10.3.0.0/16"),
    hasNlb: fc.boolean(),
  })
  .map((spec) => ({ spec, walk: () => walk(spec) }));
