import { expect, it } from "vitest";
import { formatPorts } from "../../../../shared/packets/service.ts";
import { exportOf, found, load } from "../terraform/code.ts";

const [OFFICE, PARTNER] = ["192.0.2.0/24", "203.0.113.0/24"];
const prefixed = (prefix, all) => Object.fromEntries(Object.entries(all).map(([key, value]) => [prefix + key, value]));
const apiVersion = "networking.k8s.io/v1";

const anIngress = (annotations = {}, name = "web", ingressClassName = "alb") => ({
  apiVersion,
  kind: "Ingress",
  metadata: { name, annotations: prefixed("alb.ingress.kubernetes.io/", annotations) },
  spec: { ingressClassName },
});
const aClass = (spec, controller = "ingress.k8s.aws/alb") => [
  { apiVersion, kind: "IngressClass", metadata: { name: "own" }, spec: { controller, parameters: { name: "p" } } },
  { apiVersion: "elbv2.k8s.aws/v1beta1", kind: "IngressClassParams", metadata: { name: "p" }, spec },
];
const filesOf = (documents) => Object.fromEntries(documents.map((each, index) => [`${index}.json`, each]));

/** The allowlists, which must survive an export. */
async function allowlistsOf(documents) {
  return (await load({ "exported.yaml": await exportOf(filesOf(documents)) })).services;
}

const office = { "inbound-cidrs": OFFICE };
const grouped = { "group.name": "shop" };

it.each([
  ["no ranges", [anIngress()], ["default/web 80 undefined"]],
  ["a certificate", [anIngress({ ...office, "certificate-arn": "arn" })], [`default/web 443 ${OFFICE}`]],
  ["a prefix list", [anIngress({ "security-group-prefix-lists": "pl-1" })], ["default/web 80 list:pl-1"]],
  [
    "a group, port by port",
    [
      anIngress({ ...grouped, "listen-ports": '[{"HTTP": 80}, {"HTTPS": 443}]' }),
      anIngress({ ...grouped, ...office }, "admin"),
    ],
    [`shop 80 ${OFFICE}`, "shop 443 undefined"],
  ],
  [
    "a class's parameters",
    [anIngress(office, "web", "own"), ...aClass({ group: { name: "all" }, inboundCIDRs: [PARTNER] })],
    [`all 80 ${PARTNER}`],
  ],
  ["another controller's class", [anIngress(office, "web", "own"), ...aClass({}, "k8s.io/ingress-nginx")], []],
])("reads an Ingress with %s", async (_, documents, expected) => {
  const brief = ({ id, services, clients }) =>
    `${id} ${formatPorts(services[0].ports)} ${clients?.map(({ text }) => text)}`;
  expect((await allowlistsOf(documents)).map(brief)).toEqual(expected);
});

it.each([
  [{ scheme: "internet-facing" }, ["internet-exposure web: TCP 9200 from 0.0.0.0/0"]],
  [{}, []],
  [{ scheme: "internet-facing", ...office }, []],
  [{ scheme: "internet-facing", "security-groups": "sg-1" }, []],
])("lints an Ingress with %j", async (annotations, expected) => {
  expect(await found(filesOf([anIngress({ "listen-ports": '[{"HTTP": 9200}]', ...annotations })]))).toEqual(expected);
});

it("names the place of wrong listen-ports", async () => {
  const files = filesOf([anIngress({ "listen-ports": "443" })]);
  await expect(load(files, { paths: ["0.json"] })).rejects.toThrow(/0\.json.*listen-ports must be JSON/);
});

const aService = (annotations, loadBalancerSourceRanges?) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "web", annotations: prefixed("service.beta.kubernetes.io/", annotations) },
  spec: { type: "LoadBalancer", ports: [{ port: 443 }], loadBalancerSourceRanges },
});

it.each([
  [{}, [OFFICE], ["AzureFrontDoor.Backend"]],
  [{}, ["0.0.0.0/0"], undefined],
  [{ "azure-allowed-ip-ranges": OFFICE }, undefined, undefined],
  [{ "azure-disable-load-balancer-floating-ip": "true" }, [OFFICE], undefined],
])("knows what kube-proxy drops with %j and the ranges %j", async (annotations, ranges, expected) => {
  const service = aService({ "azure-allowed-service-tags": "AzureFrontDoor.Backend", ...annotations }, ranges);
  expect((await allowlistsOf([service]))[0].droppedByNodes?.map(({ text }) => text)).toEqual(expected);
});

it("exports that a Service preserves its clients' addresses", async () => {
  const service = aService({ "aws-load-balancer-target-group-attributes": "preserve_client_ip.enabled=true" });
  expect(await allowlistsOf([service])).toMatchObject([{ preservesClients: true }]);
});
