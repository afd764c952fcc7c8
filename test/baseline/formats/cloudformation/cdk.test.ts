import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, NestedStack, Stack } from "aws-cdk-lib";
import { Peer, Port, SecurityGroup, Vpc } from "aws-cdk-lib/aws-ec2";
import { expect, it, onTestFinished } from "vitest";
import { allow, awsSnapshot, groups } from "../../../support/aws.ts";
import { trafficIn } from "../../../support/scan.ts";
import { deployed, scanFolder } from "./support.ts";

/** Dev and prod from one piece of code, each with a database stack, and an app stack that nests another. */
function synthesise() {
  const outdir = mkdtempSync(join(tmpdir(), "driftwall-cdk-"));
  onTestFinished(() => rmSync(outdir, { recursive: true }));
  const app = new App({ outdir, context: { "aws:cdk:enable-asset-metadata": true } });
  for (const [stage, office] of [
    ["dev", "10.1.0.0/16"],
    ["prod", "10.2.0.0/16"],
  ]) {
    const data = new Stack(app, `${stage}Data`, { stackName: `${stage}-data` });
    const vpc = Vpc.fromVpcAttributes(data, "Vpc", {
      vpcId: "vpc-0123456789abcdef0",
      availabilityZones: ["us-east-1a"],
    });
    const db = new SecurityGroup(data, "Db", { vpc, allowAllOutbound: false });
    const stack = new Stack(app, `${stage}App`, { stackName: `${stage}-app` });
    const web = new SecurityGroup(stack, "Web", { vpc });
    web.addIngressRule(Peer.ipv4(office), Port.tcp(443));
    web.connections.allowTo(db, Port.tcp(5432));
    new SecurityGroup(new NestedStack(stack, "Jobs"), "Worker", { vpc }).addIngressRule(web, Port.tcp(9000));
  }
  app.synth();
  const names = readdirSync(outdir).filter((name) => name.endsWith(".json"));
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(outdir, name), "utf8")]));
}

it("reads a cdk.out folder, telling its stacks apart and joining their rules", async () => {
  const files = synthesise();
  const idOf = (prefix: string) => new RegExp(`"(${prefix}\\w*[\\dA-F]{8})": \\{`).exec(Object.values(files).join())[1];
  const [Db, Web, Worker] = ["Db", "Web", "Worker"].map(idOf);
  const live = ["dev", "prod"].flatMap((stage) => [
    deployed(`${stage}-data`, Db, allow("tcp/5432", `sg-${stage}-app-${Web}`), { IpPermissionsEgress: [] }),
    deployed(`${stage}-app`, Web, allow("tcp/443", "10.1.0.0/16")),
    deployed(`${stage}-app-${idOf("JobsNestedStack")}-1X`, Worker, allow("tcp/9000", `sg-${stage}-app-${Web}`)),
  ]);

  const { findings } = await scanFolder(awsSnapshot([groups(...live)]), files);

  expect(findings.map(({ check, resource }) => `${check} ${resource.id} ${resource.file}`)).toEqual([
    `drift-added sg-prod-app-${Web} infra/prodApp.template.json`,
    `drift-removed sg-prod-app-${Web} infra/prodApp.template.json`,
  ]);
  expect(trafficIn(findings)).toEqual(["TCP 443 from 10.1.0.0/16", "TCP 443 from 10.2.0.0/16"]);
}, 60_000);
