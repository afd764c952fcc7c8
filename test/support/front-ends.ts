// Adds front ends to the estates of `hub.ts` and `azure-hub.ts`.
import { idIn } from "./azure-hub.ts";

/** The snapshots, with more replies in the one at `index`. */
export function withReplies(snapshots, index: number, bodies: object[]) {
  const more = bodies.map((body, at) => ({ file: `more-${index}-${at}.json`, body }));
  return snapshots.map((each, at) => (at === index ? { ...each, replies: [...each.replies, ...more] } : each));
}

/** An NLB with no group in the VPC `vpc`, 10.`block`.0.0/16: at .3.200 if it is public, and at .1.200 if not. */
export function anNlb(vpc: string, block: number, spec) {
  const { name = "edge", internal, port = 443, targetPort = 5432, targets, preserves = false } = spec;
  const arn = (kind: string) => `arn:aws:elasticloadbalancing:us-east-1:${100000000000 + block}:${kind}/${name}/1`;
  const [LoadBalancerArn, TargetGroupArn] = [arn("loadbalancer/net"), arn("targetgroup")];
  const place = { VpcId: `vpc-${vpc}`, SubnetId: `subnet-${vpc}-${internal ? "app" : "public"}` };
  const Scheme = internal ? "internal" : "internet-facing";
  return [
    { LoadBalancers: [{ LoadBalancerArn, LoadBalancerName: name, Scheme, ...place, AvailabilityZones: [place] }] },
    {
      NetworkInterfaces: [
        {
          NetworkInterfaceId: `eni-${name}`,
          ...place,
          Description: `ELB net/${name}/1`,
          PrivateIpAddress: `10.${block}.${internal ? 1 : 3}.200`,
          Association: internal ? undefined : { PublicIp: "192.0.2.200" },
          Groups: [],
        },
      ],
    },
    {
      Listeners: [{ ListenerArn: arn("listener"), LoadBalancerArn, Port: port, DefaultActions: [{ TargetGroupArn }] }],
    },
    { TargetGroups: [{ TargetGroupArn, TargetGroupName: name, Protocol: "TCP", Port: targetPort, TargetType: "ip" }] },
    { Attributes: [{ Key: "preserve_client_ip.enabled", Value: String(preserves) }], TargetGroupArn },
    { TargetHealthDescriptions: targets.map((Id) => ({ Target: { Id } })), TargetGroupArn },
  ];
}

const part = (path: string) => ({ id: idIn("app", `applicationGateways/gate/${path}`) });

/** The gateway `gate` in the subnet of the spoke `app`, at 192.0.2.60:443. `backends` are addresses, names or ids. */
export function anApplicationGateway(spec) {
  const { backends = ["10.1.1.4"], port = 9200, by = "basic", isPrivate, ...more } = spec;
  const subnet = { id: idIn("app", "virtualNetworks/app/subnets/main") };
  const address = { id: idIn("app", "publicIPAddresses/gate"), ipAddress: "192.0.2.60" };
  const [frontend, front, listener, pool, settings] = [
    "fronts/a",
    "ports/a",
    "listeners/a",
    "pools/a",
    "settings/a",
  ].map(part);
  const backend = { backendAddressPool: pool, backendHttpSettings: settings };
  const listeners = [{ ...listener, properties: { frontendIPConfiguration: frontend, frontendPort: front } }];
  const allSettings = [{ ...settings, properties: { port } }];
  const rule = (properties: object) => [{ ...part("rules/search"), name: "search", properties }];
  const http = (properties: object) => ({
    httpListeners: listeners,
    backendHttpSettingsCollection: allSettings,
    requestRoutingRules: rule({ httpListener: listener, ...properties }),
  });
  const byMap = (properties: object) => ({
    ...http({ urlPathMap: part("maps/a") }),
    urlPathMaps: [{ ...part("maps/a"), properties }],
  });
  const routing = {
    basic: http(backend),
    redirect: http({ redirectConfiguration: part("redirects/a") }),
    path: byMap({ defaultRedirectConfiguration: part("redirects/a"), pathRules: [{ properties: backend }] }),
    "default path": byMap({ defaultBackendAddressPool: pool, defaultBackendHttpSettings: settings }),
    tcp: {
      listeners,
      backendSettingsCollection: allSettings,
      routingRules: rule({ listener, backendAddressPool: pool, backendSettings: settings }),
    },
  }[by];
  const members = {
    backendIPConfigurations: backends.filter((each) => each.startsWith("/")).map((id) => ({ id })),
    backendAddresses: backends
      .filter((each) => !each.startsWith("/"))
      .map((each) => (/^\d/.test(each) ? { ipAddress: each } : { fqdn: each })),
  };
  const called = isPrivate ? { privateIPAddress: "10.1.1.100", subnet } : { publicIPAddress: { id: address.id } };
  const properties = {
    gatewayIPConfigurations: [{ properties: { subnet } }],
    frontendIPConfigurations: [{ ...frontend, properties: called }],
    frontendPorts: [{ ...front, properties: { port: 443 } }],
    backendAddressPools: [{ ...pool, properties: members }],
    ...routing,
    ...more,
  };
  return {
    address: { value: isPrivate ? [] : [{ ...address, ipConfiguration: frontend }] },
    gateway: { value: [{ id: idIn("app", "applicationGateways/gate"), name: "gate", properties }] },
  };
}
