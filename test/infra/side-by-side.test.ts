import { App, Stack } from "aws-cdk-lib";
import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { expect, it } from "vitest";
import { Driftwall } from "../../infra/index.ts";
import { freshFolder, newStack, ORGANIZATION, synth } from "../support/synth.ts";

const PROPS = { organization: ORGANIZATION, accounts: ["222222222222"], regions: ["eu-west-1", "us-east-1"] };

/** The names that the template chooses, where CloudFormation would otherwise make one up. */
function namesIn(stack) {
  return Object.values(Template.fromStack(stack).toJSON().Resources).flatMap(({ Type, Properties = {} }) =>
    ["Name", "StatementId", `${Type.split("::")[2]}Name`]
      .map((key) => Properties[key])
      .filter((name) => typeof name === "string" && Type !== "AWS::IAM::Policy"),
  );
}

it("shares no name with a second deployment, and warns when both make one reader", () => {
  const app = new App({ outdir: freshFolder() });
  const stacks = Object.entries({ First: undefined, Second: undefined, Third: "other" }).map(([id, name]) => {
    const stack = new Stack(app, id, { env: { account: "111111111111", region: "eu-west-1" } });
    new Driftwall(stack, "Driftwall", { ...PROPS, memberRole: { name } });
    return stack;
  });
  const names = stacks.flatMap(namesIn);
  const warnings = (stack) => Annotations.fromStack(stack).findWarning("*", Match.stringLikeRegexp("memberRole.name"));

  // A bus, two statements and two StackSets each.
  expect(names).toHaveLength(15);
  expect(new Set(names).size).toBe(15);
  expect(stacks.map((stack) => warnings(stack).length)).toEqual([0, 1, 0]);
});

it("gives each deployment in a stack its outputs, and exports none", () => {
  const stack = newStack();
  for (const id of ["A", "B"]) new Driftwall(stack, id);
  const outputs = Template.fromStack(stack).findOutputs("*");
  const names = ["FunctionName", "StateBucket", "DetectorRoleArn", "EventBusArn", "AlarmTopicArn"];

  expect(Object.keys(outputs).map((id) => id.slice(0, -8))).toEqual(
    ["A", "B"].flatMap((id) => names.map((name) => id + name)),
  );
  expect(JSON.stringify(outputs)).not.toContain("Export");
});

it.each([
  ["eu-west-1", "console.aws.amazon.com"],
  ["us-gov-west-1", "console.amazonaws-us-gov.com"],
  ["cn-north-1", "console.amazonaws.cn"],
])("links the report in %s to %s", (region, host) => {
  const { DRIFTWALL_SETTINGS } = synth({}, { region }).scanner.Environment.Variables;
  expect(JSON.stringify(DRIFTWALL_SETTINGS)).toContain(`https://${host}/s3/object/`);
});

it("looks the console up at deployment when the stack names no region", () => {
  const { template, scanner } = synth({}, {});
  const [[id, hosts]] = Object.entries(template.toJSON().Mappings);

  expect(hosts["aws-cn"]).toEqual({ host: "console.amazonaws.cn" });
  expect(scanner.Environment.Variables.DRIFTWALL_SETTINGS["Fn::Join"][1]).toContainEqual({
    "Fn::FindInMap": [id, { Ref: "AWS::Partition" }, "host"],
  });
});
