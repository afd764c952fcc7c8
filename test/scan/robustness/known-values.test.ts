// A slip in a value of a known set is refused. Skipping or guessing could hide what is open.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { loadBaseline } from "../../../shared/baseline/load.ts";
import { memoryFiles } from "../../support/memory.ts";

const load = (name: string, content: unknown) => loadBaseline([name], memoryFiles({ [name]: content }));
const service = (spec: object, top = {}) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "a" },
  spec: { type: "LoadBalancer", ports: [{ port: 22 }], ...spec },
  ...top,
});

it.each([
  [{ machine: { type: "controlplane." } }, /machine.type: expected one of controlplane.*found "controlplane."/],
  [{ version: "v1alpha", machine: { type: "worker" } }, /version: expected/],
  [{ cluster: { network: { cni: { name: "flanel" } } } }, /cni.name: expected/],
  [{ machine: { network: { kubespan: { enabled: "ture" } } } }, /enabled: expected one of true, false/],
  [[{ op: "ad", path: "/machine/type", value: "worker" }], /op: expected/],
  [service({ type: "LoadBalancr" }), /spec.type: .*Kubernetes Service, found "LoadBalancr"/],
  [service({ ports: [{ port: 22, protocol: "ICMP" }] }), /protocol: expected one of TCP, UDP, SCTP/],
  [service({ ipFamilies: ["IP6"] }), /ipFamilies/],
  [service({}, { kind: "Servce" }), /kind: expected Service/],
  [service({}, { apiVersion: "v2" }), /apiVersion: expected v1/],
  [{ apiVersion: "v1", knd: "Service" }, /Kubernetes manifests/],
  [{ machine: {}, clustr: {} }, /a Talos config/],
])("refuses %j", async (content, message) => {
  await expect(load("a.yaml", content)).rejects.toThrow(message);
});

const WORDS = /\b(tcp|ingress|Inbound|Allow|LoadBalancer|block|controlplane)(?="|$)/gim;

it.each(["driftwall.yaml", "main.tf", "main.tf.json", "service.yaml", "talos.yaml", "template.yaml"])(
  "refuses a stray full stop after each such value in %s",
  async (name) => {
    const text = readFileSync(`test/scan/robustness/samples/${name}`, "utf8");
    const accepted: string[] = [];
    for (const { index, 0: word } of text.matchAll(WORDS)) {
      const [before, after] = [text.slice(0, index + word.length), text.slice(index + word.length)];
      const line = before.slice(before.lastIndexOf("\n") + 1);
      if (!/(protocol|type|direction|access|action|ingress)"?\s*[:=]\s*"?\w+$/i.test(line)) continue;
      await load(name, `${before}.${after}`).then(() => accepted.push(line), String);
    }
    expect(accepted).toEqual([]);
  },
);
