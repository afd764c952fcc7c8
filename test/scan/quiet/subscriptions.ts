// Healthy Azure subscriptions, at any hour of an ordinary week.
import { AZURE_SUBSCRIPTION, anNsg, aResource, aRule, armId, armList, azureSnapshot } from "../../support/azure.ts";
import { CENTRAL_BLOCKS, chance, OFFICE } from "./estate.ts";

const SCALE_SETS = "Microsoft.Compute/virtualMachineScaleSets";
const CLUSTERS = "Microsoft.ContainerService/managedClusters";
const SUBNET = { id: armId("virtualNetworks", "main/subnets/main") };

const idOf = (type: string, name: string) => armId("x", name).replace("Microsoft.Network/x", type);
const link = ({ id }) => ({ id });

function publicIp(name: string, ipAddress: string, tags = {}) {
  return aResource("publicIPAddresses", name, { ipAddress }, { sku: { name: "Standard" }, tags });
}

function interfaces(count: number, idAt: (index: number) => string) {
  return Array.from({ length: count }, (_, index) => ({
    id: idAt(index),
    name: `nic${index}`,
    properties: {
      virtualMachine: { id: `/machines/${index}` },
      ipConfigurations: [
        {
          id: `${idAt(index)}/ipConfigurations/primary`,
          properties: { privateIPAddress: `10.1.0.${4 + index}`, subnet: SUBNET },
        },
      ],
    },
  }));
}

/** Each service is a public IP, its port and the port of the members. */
function balancer(name: string, services, members, enableFloatingIP: boolean) {
  const child = (path: string) => ({ id: armId("loadBalancers", `${name}/${path}`) });
  const pool = child("backendAddressPools/pool");
  const frontOf = (ip) => child(`frontendIPConfigurations/${ip.name}`);
  const backendIPConfigurations = members.map(({ properties }) => link(properties.ipConfigurations[0]));
  return aResource("loadBalancers", name, {
    frontendIPConfigurations: services.map(([ip]) => ({ ...frontOf(ip), properties: { publicIPAddress: link(ip) } })),
    backendAddressPools: [{ ...pool, properties: { backendIPConfigurations } }],
    loadBalancingRules: services.map(([ip, frontendPort, backendPort]) => ({
      name: ip.name,
      properties: {
        protocol: "Tcp",
        frontendPort,
        backendPort,
        enableFloatingIP,
        frontendIPConfiguration: frontOf(ip),
        backendAddressPool: pool,
      },
    })),
  });
}

/** One subnet, which leaves by a NAT gateway. */
function subscription(number: number, { nsg, front, ips, nics = [], setNics = [], clusters = [] }) {
  const egress = publicIp("egress", natAddress(number));
  const gateway = aResource("natGateways", `egress${number}`, { publicIpAddresses: [link(egress)], subnets: [SUBNET] });
  const properties = { addressPrefix: "10.1.0.0/24", networkSecurityGroup: link(nsg), natGateway: link(gateway) };
  const network = aResource("virtualNetworks", "main", {
    addressSpace: { addressPrefixes: ["10.1.0.0/16"] },
    subnets: [{ ...SUBNET, name: "main", properties }],
  });
  const snapshot = azureSnapshot([
    armList("networkSecurityGroups", nsg),
    armList("virtualNetworks", network),
    armList("natGateways", gateway),
    armList("publicIPAddresses", egress, ...ips),
    armList("loadBalancers", front),
    armList("networkInterfaces", ...nics),
    armList(`${SCALE_SETS}/networkInterfaces`, ...setNics),
    armList(`${SCALE_SETS}/publicIPAddresses`),
    armList(CLUSTERS, ...clusters),
    ...["publicIPPrefixes", "routeTables", "applicationSecurityGroups"].map((type) => armList(type)),
  ]);
  const own = AZURE_SUBSCRIPTION.replace(/\d$/, String(number));
  return JSON.parse(JSON.stringify(snapshot).replaceAll(AZURE_SUBSCRIPTION, own));
}

function natAddress(number: number) {
  return `198.51.100.${100 + number}`;
}

/** It scales, its rules are renumbered, and its admin port admits the AWS organisation's egress. */
function webShop(number: number, hour: number) {
  const first = chance({ number }, hour, 1, 2) ? 100 : 200;
  const nsg = anNsg(`web${number}`, [
    `${first} Allow Tcp/443 Internet`,
    `${first + 1} Allow Tcp/22 ${OFFICE}`,
    `${first + 2} Allow Tcp/8443 ${CENTRAL_BLOCKS.join(",")}`,
    `${first + 3} Allow * AzureLoadBalancer`,
  ]);
  const ip = publicIp("shop", `198.51.100.${110 + number}`);
  const nics = interfaces(chance({ number }, hour, 2, 4), (index) => armId("networkInterfaces", `web${index}`));
  return subscription(number, { nsg, nics, ips: [ip], front: balancer("shop", [[ip, 443, 443]], nics, false) });
}

/** Services come and go, and the cloud provider follows each with a public IP and a rule that names it. */
function aks(number: number, hour: number) {
  const wanted = [
    [443, "Internet"],
    [80, "Internet"],
    [9000, OFFICE],
  ].slice(0, chance({ number }, hour >> 2, 3, 4));
  const addressAt = (index: number) => `198.51.100.${120 + number * 3 + index}`;
  const ips = wanted.map(([port], index) =>
    publicIp(`kubernetes-${port}`, addressAt(index), { "k8s-azure-service": `shop/s${port}` }),
  );
  const rules = wanted.map(([port, source], index) => ({
    ...aRule(`${500 + index} Allow Tcp/${port} ${source} ${addressAt(index)}`),
    name: `k8s-azure-lb_allow_IPv4_${port}`,
  }));
  const setNics = interfaces(2 + chance({ number }, hour, 4, 3), (index) =>
    idOf(SCALE_SETS, `aks-pool-vmss/virtualMachines/${index}/networkInterfaces/aks-pool-vmss`),
  );
  const apiServerAccessProfile =
    number % 2 === 0 ? { enablePrivateCluster: true } : { authorizedIPRanges: [OFFICE, `${natAddress(number)}/32`] };
  const services = wanted.map(([port], index) => [ips[index], port, port]);
  return subscription(number, {
    nsg: anNsg(`aks-agentpool-1234567${number}-nsg`, rules),
    front: balancer("kubernetes", services, setNics, true),
    ips,
    setNics,
    clusters: [{ id: idOf(CLUSTERS, `aks${number}`), name: `aks${number}`, properties: { apiServerAccessProfile } }],
  });
}

export function subscriptionsAt(hour: number) {
  return [1, 2, 3, 4, 5, 6].map((number) => (number <= 3 ? webShop : aks)(number, hour));
}
