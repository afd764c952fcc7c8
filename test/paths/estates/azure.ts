// Random Azure estates: the spokes app and db, a hub with a firewall, and an Application Gateway in app's subnet.
import fc from "fast-check";
import { aRule } from "../../support/azure.ts";
import { aHubAndSpokes, FIREWALL_IP } from "../../support/azure-hub.ts";
import { anApplicationGateway, withReplies } from "../../support/front-ends.ts";
import { holds, mostly, oneOf, type Walked, words } from "./support.ts";

const ADDRESSES = { hub: "10.0.0.5", app: "10.1.1.4", db: "10.2.1.4" };
const OUTSIDE = "203.0.113.9";
const SOURCES = ["*", "10.0.0.0/16", "10.1.0.0/16"];
const blocked = (by: string) => ({ outcome: "blocked", by });

const numbered = (rule, maxLength: number) =>
  fc.array(rule, { maxLength }).map((all) => all.map((text: string, at: number) => `${200 + at} ${text}`));
const aSpoke = (other: string) =>
  fc.record({
    route: oneOf(
      "0.0.0.0/0 VirtualAppliance",
      `${other} VirtualAppliance`,
      `${other} VirtualAppliance`,
      "0.0.0.0/0 VirtualAppliance",
      `${other} None`,
      "",
    ),
    onHub: mostly(true, fc.constant(false), 9),
  });

/** The action of the first rule, written `PRIORITY ACTION PROTOCOL/PORT SOURCE DESTINATION`, that matches TCP 22. */
const decide = (rules: string[], source: string, destination: string) =>
  rules
    .map((text) => text.split(" "))
    .find(
      ([, , service, from, to = "*"]) => service.endsWith("/22") && holds(from, source) && holds(to, destination),
    )?.[1];

/** A user-defined route beats a peering's of the same length, and both beat a default route. */
function nextHop(spec, from: string, to: string) {
  const { route, onHub } = spec[from];
  const [prefix, type] = route.split(" ");
  const isRouted = route !== "" && holds(prefix, ADDRESSES[to] ?? to);
  const isPeer = to === "hub" ? onHub : to in ADDRESSES && spec.arePeers;
  if (isPeer && (!isRouted || prefix === "0.0.0.0/0")) return "peering";
  if (!isRouted) return to in ADDRESSES ? "none" : "Internet";
  return type === "None" || !onHub ? "none" : "firewall";
}

function refusal(spec, from: string) {
  const admin = decide(spec.admin, ADDRESSES[from], ADDRESSES.db);
  if (admin === "AlwaysAllow") return undefined;
  if (admin === "Deny") return "admin rule";
  // The default rules admit VirtualNetwork, which holds every sender to which db has a route.
  return decide(spec.nsg, ADDRESSES[from], ADDRESSES.db) === "Deny" ? "NSG" : undefined;
}

function appToDb(spec) {
  const [there, back] = [nextHop(spec, "app", "db"), nextHop(spec, "db", "app")];
  if (there === "none" || (there === "firewall" && !spec.db.onHub)) return blocked("route");
  if (there === "firewall" && decide(spec.rules, ADDRESSES.app, ADDRESSES.db) !== "Allow") return blocked("firewall");
  if (refusal(spec, "app")) return blocked(refusal(spec, "app"));
  if (back === there) return { outcome: "allowed", by: there };
  return back === "peering" ? { outcome: "unknown", by: "reply" } : blocked("reply");
}

function fromInternet(spec) {
  if (spec.dnat === "*" && spec.db.onHub && !refusal(spec, "hub")) return { outcome: "allowed", by: "DNAT" };
  if (!spec.hasGateway) return blocked("no way in");
  const inner = appToDb(spec);
  return inner.outcome === "allowed" ? { ...inner, by: "gateway" } : inner;
}

function toInternet(spec) {
  if (nextHop(spec, "app", OUTSIDE) === "none") return blocked("route");
  const isAllowed = decide(spec.rules, ADDRESSES.app, OUTSIDE) === "Allow";
  return isAllowed ? { outcome: "allowed", by: "egress" } : blocked("firewall");
}

function walk(spec): Walked {
  const spoke = (name: string, other: string) => ({
    routes: spec[name].route ? [spec[name].route.replace("Appliance", "Appliance 10.0.0.4")] : [],
    peering: spec[name].onHub ? {} : { peeringState: "Disconnected" },
    peers: spec.arePeers ? [other] : [],
  });
  const rules = [...(spec.dnat ? [`100 Dnat TCP/2222 ${spec.dnat} ${FIREWALL_IP} 10.2.1.4:22`] : []), ...spec.rules];
  // The last rule keeps app from going round by the front ends' public addresses.
  const appRules = ["100 Allow Tcp/443 Internet", aRule("110 Deny * * 192.0.2.0/24", { direction: "Outbound" })];
  const estate = aHubAndSpokes({
    ...(spec.inPolicy ? { policy: { groups: { 100: rules } } } : { rules }),
    app: { ...spoke("app", "db"), nsg: appRules },
    db: { ...spoke("db", "app"), nsg: spec.nsg, admin: spec.admin },
    toSpokes: { app: spoke("app", "db").peering, db: spoke("db", "app").peering },
  });
  const gateway = Object.values(anApplicationGateway({ backends: [ADDRESSES.db], port: 22 }));
  const leavesByHub = spec.app.route.startsWith("0.0.0.0/0");
  return {
    snapshots: spec.hasGateway ? withReplies(estate, 1, gateway) : estate,
    questions: [
      { from: "group:app", to: "group:db", ...appToDb(spec) },
      ...(leavesByHub ? [{ from: "group:app", to: OUTSIDE, ...toInternet(spec) }] : []),
    ],
    exposure: { target: "db", ...fromInternet(spec) },
  };
}

export const azureEstates = fc
  .record({
    app: aSpoke("10.2.0.0/16"),
    db: aSpoke("10.1.0.0/16"),
    arePeers: fc.boolean(),
    inPolicy: fc.boolean(),
    rules: fc
      .tuple(
        numbered(
          words(oneOf("Allow", "Deny"), oneOf("TCP/22", "TCP/23"), oneOf(...SOURCES), oneOf("*", "10.2.0.0/16")),
          2,
        ),
        mostly(["900 Allow TCP/22 * *"], fc.constant([])),
      )
      .map((parts) => parts.flat()),
    dnat: oneOf("", "*", "198.51.100.0/28"),
    nsg: numbered(words(oneOf("Allow", "Deny"), oneOf("Tcp/22", "Tcp/23"), oneOf(...SOURCES)), 2),
    admin: numbered(words(oneOf("Allow", "Deny", "AlwaysAllow"), oneOf("Tcp/22"), oneOf(...SOURCES)), 1),
    hasGateway: fc.boolean(),
  })
  // Azure does not let a public gateway's subnet have a default route to an appliance.
  .map((spec) => ({ ...spec, hasGateway: spec.hasGateway && !spec.app.route.startsWith("0.0.0.0/0") }))
  .map((spec) => ({
    spec,
    walk: (without?: string) => walk(without === "adminRules" ? { ...spec, admin: [] } : spec),
  }));
