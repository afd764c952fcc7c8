// Builds a hub, 10.0.0.0/16, with an Azure Firewall, and the spokes `app` (10.1) and `db` (10.2), each in its own subscription.
import { anNsg, azureSnapshot } from "./azure.ts";

const NUMBERS = { hub: 0, app: 1, db: 2, security: 9 };
const subscriptionOf = (place: string) => `00000000-0000-4000-8000-00000000010${NUMBERS[place] ?? 8}`;
export const idIn = (place: string, path: string) =>
  `/subscriptions/${subscriptionOf(place)}/resourceGroups/net/providers/Microsoft.Network/${path}`;
const networkId = (place: string) => idIn(place, `virtualNetworks/${place}`);
const resource = (place: string, path: string, properties: object) => ({
  id: idIn(place, path),
  name: path.split("/").at(-1),
  properties,
});

export const FIREWALL_IP = "192.0.2.50";
export const TO_FIREWALL = "0.0.0.0/0 VirtualAppliance 10.0.0.4";

function side(end: string, written: string) {
  const all = written.split(",");
  const prefixed = (prefix: string) =>
    all.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  return {
    [`${end}Addresses`]: all.filter((each) => !each.includes(":")),
    [`${end}IpGroups`]: prefixed("group:").map((name) => idIn("security", `ipGroups/${name}`)),
    [`${end}Fqdns`]: prefixed("name:"),
  };
}

/** `100 Allow TCP/22 SOURCES DESTINATIONS`, `100 Dnat TCP/22 SOURCES ADDRESS HOST:PORT` or `100 Allow Https/443 SOURCES NAME`. */
function aCollection(text: string, inPolicy: boolean) {
  const [priority, type, service = "", sources = "", destinations = "", target] = text.split(" ");
  const [protocol, ports = "*"] = service.split("/");
  const [host = "", translatedPort] = target?.split(":") ?? [];
  const filter = protocol === "Https" ? "Application" : "Network";
  const kind = target ? "Nat" : filter;
  const match =
    kind === "Application"
      ? { protocols: [{ protocolType: protocol, port: Number(ports) }], targetFqdns: [destinations] }
      : {
          [inPolicy ? "ipProtocols" : "protocols"]: [protocol],
          destinationPorts: ports.split(","),
          ...side("destination", destinations),
        };
  const translation = target && { [/^\d/.test(host) ? "translatedAddress" : "translatedFqdn"]: host, translatedPort };
  const rule = {
    name: `rule-${priority}`,
    ruleType: inPolicy ? `${kind}Rule` : undefined,
    ...side("source", sources),
    ...match,
    ...translation,
  };
  const fields = { priority: Number(priority), action: { type }, rules: [rule] };
  return { kind, collection: { name: `c${priority}`, ...(inPolicy ? fields : { properties: fields }) } };
}

/** `groups` maps the priorities of rule collection groups to their collections. */
function aPolicy(place: string, { groups, ...properties }) {
  const path = `firewallPolicies/${place}`;
  const own = Object.entries<string[]>(groups).map(([priority, rules]) =>
    resource(place, `${path}/ruleCollectionGroups/g${priority}`, {
      priority: Number(priority),
      ruleCollections: rules.map((rule) => aCollection(rule, true).collection),
    }),
  );
  return {
    firewallPolicies: [resource(place, path, { ruleCollectionGroups: own.map(({ id }) => ({ id })), ...properties })],
    "firewallPolicies/ruleCollectionGroups": own.reverse(),
  };
}

function aPeering(place: string, overrides = {}) {
  const properties = {
    peeringState: "Connected",
    remoteVirtualNetwork: { id: networkId(place) },
    remoteAddressSpace: { addressPrefixes: [`10.${NUMBERS[place]}.0.0/16`] },
    allowVirtualNetworkAccess: true,
    allowForwardedTraffic: true,
  };
  return { name: `to-${place}`, properties: { ...properties, ...overrides } };
}

/** `10 AlwaysAllow Tcp/22 SOURCE`; further words are the direction and the manager. */
export function anAdminRule(text: string) {
  const [priority, access, service = "", remote = "", direction = "Inbound", manager = "main"] = text.split(" ");
  const [protocol, ports] = service.split("/");
  const tagType = remote.includes("networkGroups") ? "NetworkGroup" : "ServiceTag";
  const far = [{ addressPrefix: remote, addressPrefixType: /^[\d*]/.test(remote) ? "IPPrefix" : tagType }];
  const path = `networkManagers/${manager}/securityAdminConfigurations/c/ruleCollections/c/rules/admin-${priority}`;
  return resource("security", path, {
    priority: Number(priority),
    access,
    protocol,
    direction,
    [direction === "Inbound" ? "sources" : "destinations"]: far,
    destinationPortRanges: [ports],
  });
}

/** One host, 10.N.1.4, behind the subnet's NSG. A spoke's route table is `PREFIX NextHopType ADDRESS` for each route. */
function aSpoke(place: string, spec) {
  const {
    nsg = [],
    routes = [TO_FIREWALL],
    table = {},
    peering = {},
    peers = [],
    subnet = {},
    nic = {},
    isPublic,
  } = spec;
  const subnetId = `${networkId(place)}/subnets/main`;
  const guard = nsg && { ...anNsg(place, nsg), id: idIn(place, `networkSecurityGroups/${place}`) };
  const toRoute = ([addressPrefix, nextHopType, nextHopIpAddress]: string[]) => ({
    addressPrefix,
    nextHopType,
    nextHopIpAddress,
  });
  const routeTable = resource(place, "routeTables/main", {
    routes: routes.map((each) => toRoute(each.split(" "))),
    ...table,
  });
  const address = {
    ...resource(place, "publicIPAddresses/host", { ipAddress: `192.0.2.${NUMBERS[place]}` }),
    sku: { name: "Standard" },
  };
  const main = {
    id: subnetId,
    addressPrefix: `10.${NUMBERS[place]}.1.0/24`,
    networkSecurityGroup: guard && { id: guard.id },
    routeTable: { id: routeTable.id },
    ...subnet,
  };
  const configuration = {
    privateIPAddress: `10.${NUMBERS[place]}.1.4`,
    subnet: { id: subnetId },
    publicIPAddress: isPublic && { id: address.id },
  };
  return {
    networkSecurityGroups: guard ? [guard] : [],
    routeTables: [routeTable],
    publicIPAddresses: isPublic ? [address] : [],
    loadBalancers: [],
    networkInterfaces: [
      resource(place, `networkInterfaces/${place}`, {
        virtualMachine: { id: `/machines/${place}` },
        ipConfigurations: [configuration],
        ...nic,
      }),
    ],
    virtualNetworks: [
      resource(place, `virtualNetworks/${place}`, {
        addressSpace: { addressPrefixes: [`10.${NUMBERS[place]}.0.0/16`] },
        subnets: [main],
        virtualNetworkPeerings: [
          ...(peering ? [aPeering("hub", peering)] : []),
          ...peers.map((each) => aPeering(each)),
        ],
      }),
    ],
  };
}

function aHub({ rules = [], policy, base, firewall = {}, toSpokes = {}, natAddress }) {
  const subnet = { id: `${networkId("hub")}/subnets/AzureFirewallSubnet` };
  const addresses = [FIREWALL_IP, "192.0.2.51", natAddress]
    .filter(Boolean)
    .map((ipAddress, index) => resource("hub", `publicIPAddresses/ip${index}`, { ipAddress }));
  const gateway = natAddress && resource("hub", "natGateways/nat", { publicIpAddresses: [addresses[2]] });
  const classic = (kind: string) =>
    rules
      .map((rule) => aCollection(rule, false))
      .filter((each) => each.kind === kind)
      .map(({ collection }) => collection);
  return {
    networkSecurityGroups: [],
    networkInterfaces: [],
    loadBalancers: [],
    publicIPAddresses: addresses,
    natGateways: gateway ? [gateway] : [],
    virtualNetworks: [
      resource("hub", "virtualNetworks/hub", {
        addressSpace: { addressPrefixes: ["10.0.0.0/16"] },
        subnets: [
          {
            ...subnet,
            addressPrefix: "10.0.0.0/26",
            natGateway: gateway && { id: gateway.id },
            ipConfigurations: [{ id: idIn("hub", "azureFirewalls/wall/azureFirewallIpConfigurations/a") }],
          },
        ],
        virtualNetworkPeerings: ["app", "db"].map((place) => aPeering(place, toSpokes[place])),
      }),
    ],
    azureFirewalls: [
      resource("hub", "azureFirewalls/wall", {
        ipConfigurations: [
          { properties: { privateIPAddress: "10.0.0.4", subnet, publicIPAddress: { id: addresses[0]?.id } } },
          { properties: { publicIPAddress: { id: addresses[1]?.id } } },
        ],
        firewallPolicy: policy && { id: idIn("hub", "firewallPolicies/hub") },
        natRuleCollections: classic("Nat"),
        networkRuleCollections: classic("Network"),
        applicationRuleCollections: classic("Application"),
        ...firewall,
      }),
    ],
    ...(policy &&
      aPolicy("hub", { ...policy, basePolicy: base && { id: idIn("security", "firewallPolicies/security") } })),
  };
}

/** A reply as `az` prints it, with no `properties` level. */
export function flattened(value) {
  if (Array.isArray(value)) return value.map(flattened);
  if (typeof value !== "object" || value === null) return value;
  const { properties, ...rest } = value;
  return Object.fromEntries(Object.entries({ ...rest, ...properties }).map(([key, inner]) => [key, flattened(inner)]));
}

/** The base policy and the IP groups are in a fourth subscription. `without` names kinds of reply or subscriptions. */
export function aHubAndSpokes(spec) {
  const { base, ipGroups = {}, without = [], asAz } = spec;
  const lists = {
    hub: aHub(spec),
    app: aSpoke("app", spec.app ?? {}),
    db: aSpoke("db", spec.db ?? {}),
    security: {
      networkSecurityGroups: [],
      ipGroups: Object.entries(ipGroups).map(([name, ipAddresses]) =>
        resource("security", `ipGroups/${name}`, { ipAddresses }),
      ),
      ...(base && aPolicy("security", base)),
    },
  };
  const isRead = ([name]: [string, unknown]) => !without.includes(name);
  return Object.entries(lists)
    .filter(isRead)
    .map(([place, kinds]) => {
      const subscriptionId = subscriptionOf(place);
      const bodies = Object.entries(kinds)
        .filter(isRead)
        .map(([type, value]) => ({ type: `Microsoft.Network/${type}`, subscriptionId, value }));
      const { admin, adminPage } = spec[place] ?? {};
      const adminRules = admin
        ? [{ virtualNetworkId: networkId(place), value: admin.map(anAdminRule), ...adminPage }]
        : [];
      const all = [...bodies, ...adminRules];
      return azureSnapshot(asAz ? flattened(all) : all, { scope: `azure:${subscriptionId}` });
    });
}
