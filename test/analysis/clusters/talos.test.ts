import { describe, expect, it } from "vitest";
import { loadBaseline } from "../../../shared/baseline/load.ts";
import { lint } from "../../../shared/scan.ts";
import { aGroup, awsSnapshot, groups } from "../../support/aws.ts";
import { memoryFiles } from "../../support/memory.ts";
import { findingsOf, lintOf, NOW, scanOf, trafficIn } from "../../support/scan.ts";
import { aDocument, aMachine, byDefault, hostRule, NODES, SECRET, soundRules, talosFile } from "../../support/talos.ts";

const PODS = "10.244.0.0/16";
const controlPlane = aMachine("controlplane");
const lintFile = (...documents) => lintOf({ "node.yaml": talosFile(...documents) });
const lintFolder = async (files) => lint(await loadBaseline(["talos"], memoryFiles(files)), NOW);
const causesIn = (report) => report.findings.map(({ check, cause }) => [check, cause].join(" ").trim()).sort();
const noControlPlanePorts = { trustd: [], api: [], etcd: [] };

describe("what a machine needs", () => {
  it.each([
    { name: "a sound control plane", file: [controlPlane, soundRules()], found: [] },
    { name: "a sound worker", file: [aMachine("worker"), soundRules(noControlPlanePorts)], found: [] },
    { name: "a patch with no role", file: [soundRules({ ...noControlPlanePorts, vxlan: [] })], found: [] },
    {
      name: "a control plane with a worker's rules",
      file: [controlPlane, soundRules(noControlPlanePorts)],
      found: ["flow-blocked etcd", "flow-blocked the Kubernetes API", "flow-blocked trustd"],
    },
    { name: "no rule for apid", file: [soundRules({ apid: [] })], found: ["flow-blocked apid"] },
    { name: "apid for an office", file: [controlPlane, soundRules({ apid: ["203.0.113.0/24"] })], found: [] },
    {
      name: "apid through SideroLink",
      file: [controlPlane, soundRules({ apid: [] }), aDocument("SideroLinkConfig", { apiUrl: SECRET })],
      found: [],
    },
    {
      name: "SideroLink as a kernel argument",
      file: [aMachine("init", { install: { extraKernelArgs: ["siderolink.api=x"] } }), soundRules({ apid: [] })],
      found: [],
    },
    {
      name: "kubelet for another network",
      file: [controlPlane, soundRules({ kubelet: ["192.168.8.0/24"] })],
      found: ["flow-blocked kubelet"],
    },
    {
      name: "an except that is taken out of every subnet",
      file: [controlPlane, soundRules({ kubelet: [NODES, "10.0.0.0/8 except 192.168.0.0/16"] })],
      found: ["flow-blocked kubelet"],
    },
    {
      name: "VXLAN on TCP",
      file: [controlPlane, soundRules({ vxlan: [] }), hostRule("vxlan", "tcp/4789", NODES)],
      found: ["flow-blocked VXLAN"],
    },
    {
      name: "Cilium's VXLAN",
      file: [controlPlane, soundRules({ vxlan: [] }), hostRule("vxlan", "udp/8472", NODES)],
      found: [],
    },
    {
      name: "another CNI",
      file: [aMachine("controlplane", {}, { network: { cni: { name: "none" } } }), soundRules({ vxlan: [] })],
      found: [],
    },
    {
      name: "KubeSpan, which carries the node traffic",
      file: [aMachine("worker", { network: { kubespan: { enabled: true } } }), soundRules({ kubelet: [], vxlan: [] })],
      found: ["flow-blocked KubeSpan"],
    },
    {
      name: "rules that intersect under accept",
      file: [controlPlane, hostRule("a", "tcp/10250", NODES), hostRule("b", "tcp/10250", "10.0.0.0/8")],
      found: ["flow-blocked kubelet", "internet-exposure"],
    },
    {
      name: "a repeated rule under accept",
      file: [hostRule("a", "tcp/10250", NODES), hostRule("b", "tcp/10250", NODES)],
      found: ["internet-exposure"],
    },
    {
      name: "placeholders",
      file: [
        controlPlane,
        soundRules({ kubelet: ["$CLUSTER_SUBNET"], etcd: ["<cp>/32"], vxlan: [] }),
        hostRule("vxlan", "udp/$VXLAN_PORT", NODES),
      ],
      found: ["reference-unresolved $CLUSTER_SUBNET"],
    },
  ])("$name", async ({ file, found }) => {
    expect(causesIn(await lintFile(...file))).toEqual(found);
  });

  it("is not asked for once the profile is off", async () => {
    const files = { "node.yaml": talosFile(byDefault("block")), "d.yaml": "version: 1\nprofiles: { talos: off }" };
    expect(causesIn(await lintOf(files))).toEqual([]);
  });
});

describe("pod-cidr-source", () => {
  const ownPods = aMachine("controlplane", {}, { network: { podSubnets: ["10.50.0.0/16"] } });
  const newPods = aDocument("KubeNetworkConfig", { podSubnets: ["10.60.0.0/16"] });

  it.each([
    { name: "the pod range", file: [controlPlane, soundRules({ kubelet: [PODS] })], fires: true },
    { name: "the service range", file: [controlPlane, soundRules({ etcd: ["10.96.0.0/12"] })], fires: true },
    { name: "a lone patch", file: [soundRules({ vxlan: [PODS, "fd00:10:244::/56"] })], fires: true },
    { name: "the config's own range", file: [ownPods, soundRules({ kubelet: ["10.50.0.0/16"] })], fires: true },
    { name: "KubeNetworkConfig", file: [ownPods, newPods, soundRules({ kubelet: ["10.60.0.0/16"] })], fires: true },
    { name: "a range that lost", file: [ownPods, newPods, soundRules({ kubelet: ["10.50.0.0/16"] })], fires: false },
    { name: "pods beside the nodes", file: [controlPlane, soundRules({ kubelet: [PODS, NODES] })], fires: false },
    { name: "pods beside a placeholder", file: [soundRules({ kubelet: [PODS, "$NODES"] })], fires: false },
    { name: "a second rule under block", file: [soundRules(), hostRule("pods", "tcp/10250", PODS)], fires: false },
    {
      name: "a second rule under accept",
      file: [hostRule("nodes", "tcp/10250", NODES), hostRule("pods", "tcp/10250", PODS)],
      fires: true,
    },
    { name: "a port for pods", file: [soundRules(), hostRule("metrics", "tcp/9100", PODS)], fires: false },
    { name: "nodes in an assumed service range", file: [soundRules({ kubelet: ["10.100.0.0/24"] })], fires: false },
  ])("$name: $fires", async ({ file, fires }) => {
    expect(findingsOf(await lintFile(...file), "pod-cidr-source")).toHaveLength(Number(fires));
  });

  it("is one finding, which gives the node range", async () => {
    const { findings } = await lintFile(controlPlane, soundRules({ kubelet: [PODS], vxlan: [PODS] }));

    expect(findings).toMatchObject([{ severity: "high", resource: { name: "node-1" }, remedy: { sources: [NODES] } }]);
    expect(trafficIn(findings)).toEqual([`TCP 10250 and UDP 4789 from ${PODS}`]);
  });

  it.each([
    {
      name: "kubelet's subnets",
      config: [aMachine("worker", { kubelet: { nodeIP: { validSubnets: "10.5.0.0/24" } } })],
    },
    {
      name: "the private one of two links",
      config: [
        aMachine("worker", { network: {} }),
        aDocument("LinkConfig", { addresses: [{ address: "203.0.113.9/24" }, { address: "10.5.0.2/24" }] }),
      ],
    },
  ])("takes the node range from $name", async ({ config }) => {
    const { findings } = await lintFile(config, soundRules({ kubelet: [PODS] }));
    expect(findings.find(({ check }) => check === "pod-cidr-source")?.remedy.sources).toEqual(["10.5.0.0/24"]);
  });
});

describe("exposure", () => {
  it("leaves unnamed ports open under accept", async () => {
    const [finding] = findingsOf(await lintFile(hostRule("kubelet", "tcp/10250", NODES)), "internet");
    expect(finding).toMatchObject({ severity: "high", reach: "unknown" });
    expect(finding?.traffic.find(({ protocol }) => protocol === "tcp")?.ports).toEqual(["0-10249", "10251-65535"]);
  });

  const closed = hostRule("own", "tcp/2379-2380,6443,10250,50000-50001", NODES);
  it.each([
    { file: [controlPlane], summary: /^Talos apid, trustd, the Kubernetes API, etcd, kubelet and other services / },
    { file: [aMachine("worker")], summary: /^Talos apid, kubelet and other services / },
    { file: [controlPlane, closed], summary: /^TCP 0-2378/ },
    { file: [soundRules(), hostRule("db", "tcp/5432", "0.0.0.0/0")], summary: /^PostgreSQL \(/ },
  ])("names only what listens: $summary", async ({ file, summary }) => {
    expect(findingsOf(await lintFile(...file), "internet")[0]?.summary).toMatch(summary);
  });

  it("is mended by a default of block, where no rule is to blame", async () => {
    const [{ remedy }] = findingsOf(await lintFile(controlPlane), "internet");
    expect(remedy.text).toMatch(/^Give each port.*`ingress: block`/);
  });

  it("is checked in a scan too, where the file is a scope", async () => {
    const file = talosFile(controlPlane, soundRules({ apid: ["0.0.0.0/0"] }));
    const report = await scanOf(awsSnapshot([groups(aGroup("web"))]), { "node.yaml": file });

    expect(report.scopes.at(-1)).toMatchObject({ id: "node.yaml", firewalls: 1 });
    expect(trafficIn(report.findings)).toEqual(["TCP 50000 from 0.0.0.0/0"]);
  });
});

describe("patches", () => {
  const patch = talosFile(soundRules({ kubelet: [PODS] }));

  it("apply to the only machine config beside them", async () => {
    const { findings } = await lintFolder({ "talos/cp.yaml": talosFile(controlPlane), "talos/a.yaml": patch });
    expect(findings).toMatchObject([
      { resource: { id: "talos/cp.yaml" }, rules: [{ file: "talos/a.yaml" }], remedy: { sources: [NODES] } },
    ]);
  });

  it("may be JSON patches", async () => {
    const report = await lintFolder({
      "talos/cp.yaml": talosFile(controlPlane, soundRules({ kubelet: ["10.50.0.0/16"] })),
      "talos/pods.json": JSON.stringify([{ op: "add", path: "/cluster/network/podSubnets/-", value: "10.50.0.0/16" }]),
    });
    expect(causesIn(report)).toEqual(["pod-cidr-source"]);
  });

  it("are checked once for each set of variables", async () => {
    const include = [NODES, PODS].map((FROM) => `  - { path: node.yaml, vars: { FROM: ${FROM} } }`);
    const report = await lintFolder({
      "talos/node.yaml": talosFile(controlPlane, soundRules({ kubelet: ["$FROM"] })),
      "talos/driftwall.yaml": ["version: 1", "include:", ...include].join("\n"),
    });
    expect(report.findings).toMatchObject([{ check: "pod-cidr-source", scope: expect.stringMatching(/yaml:4/) }]);
  });

  it("stand alone beside two", async () => {
    const config = talosFile(controlPlane, soundRules());
    const { findings } = await lintFolder({ "talos/1.yaml": config, "talos/2.yaml": config, "talos/a.yaml": patch });
    expect(findings.map(({ resource, remedy }) => [resource.id, remedy.sources])).toEqual([
      ["talos/a.yaml", undefined],
    ]);
  });

  it.each([
    { name: "replace the sources", change: { ingress: [{ subnet: "10.0.0.0/24" }] } },
    { name: "delete", change: { $patch: "delete" } },
  ])("$name of the rule with their name", async ({ change }) => {
    const report = await lintFolder({
      "talos/cp.yaml": talosFile(controlPlane, soundRules()),
      "talos/a.yaml": talosFile(aDocument("NetworkRuleConfig", { name: "kubelet", ...change })),
    });
    expect(causesIn(report)).toEqual(["flow-blocked kubelet"]);
  });
});

describe("bad input", () => {
  const rule = (fields) => ({ ...hostRule("a", "tcp/1", NODES), ...fields });

  it.each([
    { document: hostRule("a", "tcp/1", "10.0.0.0/33"), error: /node\.yaml:\d+: subnet: .* found "10.0.0.0\/33"/ },
    { document: hostRule("a", "tcp/9-1", NODES), error: /ports: .* found "9-1"/ },
    { document: hostRule("a", "sctp/1", NODES), error: /expected tcp or udp, found "sctp"/ },
    { document: byDefault("deny"), error: /expected accept or block, found "deny"/ },
    { document: rule({ ingress: [{ subnet: NODES, expect: NODES }] }), error: /unknown key "expect"/ },
    { document: rule({ portSelector: { protocol: "tcp" } }), error: /needs `portSelector.ports`/ },
    { document: [rule({}), rule({})], error: /same name/ },
    { document: hostRule("a", "tcp/1", `${NODES} ${SECRET}`), error: /expected a CIDR block$/ },
    { document: rule({ [SECRET]: 1 }), error: /unknown key in NetworkRuleConfig$/ },
  ])("says $error", async ({ document, error }) => {
    await expect(lintFile(controlPlane, document)).rejects.toThrow(error);
  });

  it("keeps keys out of the report", async () => {
    const report = await lintFile(controlPlane, aDocument("WireguardConfig", { privateKey: SECRET }));
    expect(report.findings).not.toEqual([]);
    expect(JSON.stringify(report)).not.toContain(SECRET);
  });
});

it.each([
  [
    "kind: NetworkRulesConfig\nname: apid\nportSelector: { ports: [50000], protocol: tcp }",
    /expected NetworkRuleConfig/,
  ],
  ["kind: 7\ningress: block", /expected NetworkDefaultActionConfig/],
  ["ingress: block", /`kind` is required/],
])("refuses a firewall document of a wrong kind: %s", async (text, says) => {
  await expect(lintOf({ "patch.yaml": `apiVersion: v1alpha1\n${text}` })).rejects.toThrow(says);
});
