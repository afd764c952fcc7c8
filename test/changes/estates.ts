// Random small estates of both clouds: a public host, a private one, a balancer, flows and a baseline.
import fc from "fast-check";
import { Account } from "../scan/quiet/account.ts";
import { allow } from "../support/aws.ts";
import { anNsg, aResource, armId, armList, azureSnapshot, nsgs } from "../support/azure.ts";

export const OFFICE = "203.0.113.0/24";
const NAMES = ["web", "db"];

const ruleOf = (sources: string[]) =>
  fc.record({
    ports: fc.constantFrom("22", "22", "20-25", "443", "5432", "8080", "all"),
    from: fc.uniqueArray(fc.constantFrom(...sources), { minLength: 1, maxLength: 2 }),
    deny: fc.constantFrom(false, false, false, false, true),
  });

const NARROW = [OFFICE, "203.0.113.0/25", "198.51.100.7/32", "10.1.0.0/16", "10.1.0.0/24"];
const firewall = fc.record({
  live: fc.array(ruleOf(["0.0.0.0/0", "0.0.0.0/0", "0.0.0.0/0", ...NARROW]), { minLength: 1, maxLength: 4 }),
  declared: fc.option(fc.array(ruleOf(["0.0.0.0/0", ...NARROW, ...NARROW]), { maxLength: 3 })),
});

const flow = fc.record({
  kind: fc.constantFrom("require", "require", "require", "forbid"),
  from: fc.constantFrom(OFFICE, "group:web", "10.1.0.0/24"),
  to: fc.constantFrom(...NAMES),
  port: fc.constantFrom(22, 443, 5432),
});

export const estates = fc.record({
  web: firewall,
  db: firewall,
  flows: fc.array(flow, { maxLength: 3 }),
  /** On AWS a balancer before the database's host, and on Azure an NSG on the public host's subnet. */
  ahead: fc.option(fc.array(ruleOf(["0.0.0.0/0", "0.0.0.0/0", ...NARROW]), { minLength: 1, maxLength: 3 })),
});

function aws({ web, db, ahead }) {
  const account = new Account(1);
  const group = (name, rules) =>
    account.group(
      name,
      rules.map(({ ports, from }) => allow(ports === "all" ? ports : `tcp/${ports}`, ...from)),
    );
  account.hosts("web", [group("web", web.live)], 1, { tier: "public" });
  const hosts = account.hosts("db", [group("db", db.live)], 2);
  if (ahead) account.balancer("app", "front", [group("front", ahead)], { 443: 8080 }, hosts);
  return account.snapshot();
}

function azure({ web, db, ahead }) {
  const nsg = (name, rules) =>
    anNsg(
      name,
      rules.map(({ ports, from, deny }, index) =>
        [200 + index * 10, deny ? "Deny" : "Allow", ports === "all" ? "*" : `Tcp/${ports}`, from.join()].join(" "),
      ),
    );
  const link = (type, name) => ({ id: armId(type, name) });
  const subnetId = (name) => `${armId("virtualNetworks", "main")}/subnets/${name}`;
  const subnets = NAMES.map((name, index) => ({
    id: subnetId(name),
    name,
    properties: {
      addressPrefix: `10.1.${index * 16}.0/24`,
      networkSecurityGroup: ahead && name === "web" ? link("networkSecurityGroups", "front") : undefined,
    },
  }));
  const nics = NAMES.map((name, index) => {
    const properties = {
      primary: true,
      privateIPAddress: `10.1.${index * 16}.10`,
      subnet: { id: subnetId(name) },
      publicIPAddress: name === "web" ? link("publicIPAddresses", "web") : undefined,
    };
    return aResource("networkInterfaces", name, {
      virtualMachine: link("virtualMachines", name),
      networkSecurityGroup: link("networkSecurityGroups", name),
      ipConfigurations: [{ id: `${armId("networkInterfaces", name)}/ipConfigurations/one`, name: "one", properties }],
    });
  });
  const address = aResource("publicIPAddresses", "web", { ipAddress: "52.0.0.1" }, { sku: { name: "Standard" } });
  const network = aResource("virtualNetworks", "main", { addressSpace: { addressPrefixes: ["10.1.0.0/16"] }, subnets });
  return azureSnapshot([
    nsgs(nsg("web", web.live), nsg("db", db.live), ...(ahead ? [nsg("front", ahead)] : [])),
    armList("virtualNetworks", network),
    armList("networkInterfaces", ...nics),
    armList("publicIPAddresses", address),
    ...["loadBalancers", "routeTables", "natGateways", "publicIPPrefixes"].map((type) => armList(type)),
  ]);
}

export function build(cloud: "aws" | "azure", estate) {
  const service = (ports) => (ports === "all" ? { protocol: "all" } : { protocol: "tcp", ports });
  const firewalls = NAMES.filter((name) => estate[name].declared).map((name) => ({
    match: { name },
    ingress: estate[name].declared.map(({ ports, from, deny }) => ({
      action: deny && cloud === "azure" ? "deny" : "allow",
      from,
      ...service(ports),
    })),
  }));
  const flows = estate.flows.map(({ kind, from, to, port }) => ({
    [kind]: true,
    from,
    to: `group:${to}`,
    ...service(port),
  }));
  const baseline = `firewalls: ${JSON.stringify(firewalls)}\nflows: ${JSON.stringify(flows)}\n`;
  return { snapshot: { aws, azure }[cloud](estate), baseline };
}
