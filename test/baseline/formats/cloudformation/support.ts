import { cloudFormation } from "../../../../shared/baseline/formats/cloudformation/read.ts";
import { loadBaseline } from "../../../../shared/baseline/load.ts";
import { parseYaml } from "../../../../shared/input/yaml.ts";
import { describeRule } from "../../../../shared/model/describe/phrases.ts";
import { scan } from "../../../../shared/scan.ts";
import { aGroup, tagList } from "../../../support/aws.ts";
import { memoryFiles } from "../../../support/memory.ts";
import { NOW } from "../../../support/scan.ts";

/** A template with one group, `Web`, whose ingress rules are given. `rest` may go on with further resources. */
export const template = (ingress: string, sections = "", rest = "") => `${sections}
Resources:
  Web:
    Type: AWS::EC2::SecurityGroup
    Properties:
      SecurityGroupIngress: ${ingress}
${rest}`;

export const https = (source: string) => `{ IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: ${source} }`;

export function read(text: string, variables = {}) {
  const [part] = cloudFormation.read(parseYaml(text, "stack.yaml"), { path: "stack.yaml", variables });
  return part;
}

export const ingressOf = (text: string, variables = {}) => read(text, variables).firewalls[0].rules.ingress;
export const describeIngress = (text: string, variables = {}) => ingressOf(text, variables).map(describeRule);

/** A live group as a stack creates it. Its id is `sg-STACK-LOGICALID`. */
export function deployed(stack: string, logicalId: string, ingress: object[] = [], overrides = {}) {
  const Tags = tagList({ "aws:cloudformation:stack-name": stack, "aws:cloudformation:logical-id": logicalId });
  return aGroup(`${stack}-${logicalId}`, ingress, { Tags, ...overrides });
}

/** Scans against a folder that holds the files. */
export async function scanFolder(snapshots, files: Record<string, unknown>) {
  const contents = Object.fromEntries(Object.entries(files).map(([name, text]) => [`infra/${name}`, text]));
  return scan({
    snapshots: [snapshots].flat(),
    baseline: await loadBaseline(["infra"], memoryFiles(contents)),
    now: NOW,
  });
}
