// One stack, configured by CDK context: cdk deploy -c regions=eu-west-1,us-east-1
import { App, CfnOutput, Duration, Stack } from "aws-cdk-lib";
import { ManagedPolicy } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { parseDuration } from "../shared/baseline/model/duration.ts";
import { InputError } from "../shared/util/errors.ts";
import { PROP_NAMES } from "./check-props.ts";
import { Driftwall, type DriftwallProps } from "./index.ts";
import { networkFromContext } from "./network-context.ts";

function parseProp(text: string, name: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InputError(`${name}: this is not JSON`);
  }
}

/** cdk.json can hold lists and objects, where the command line has only text. The construct checks the result. */
function propsFromContext(stack: Stack): DriftwallProps {
  const list = (text: string): string[] => text.split(",").map((item) => item.trim());
  const readers: Record<string, (text: string, name: string) => unknown> = {
    ...Object.fromEntries(
      ["baseline", "allowPath", "regions", "eventRegions", "accounts", "exclude", "excludeKinds"].map((name) => [
        name,
        list,
      ]),
    ),
    ...Object.fromEntries(
      ["github", "organization", "memberRole", "stackSet", "azure"].map((name) => [name, parseProp]),
    ),
    securityHub: (text) => (text === "true" || text === "false" ? text === "true" : list(text)),
    concurrency: Number,
    memorySize: Number,
    logRetention: Number,
    historyDays: Number,
    interval: (text) => Duration.seconds(parseDuration(text) / 1000),
    encryptionKey: (arn) => Key.fromKeyArn(stack, "Key", arn),
    permissionsBoundary: (name) => ManagedPolicy.fromManagedPolicyName(stack, "Boundary", name),
  };
  const entries = PROP_NAMES.map((name) => {
    const value: unknown = stack.node.tryGetContext(name);
    return [name, typeof value === "string" ? (readers[name]?.(value, name) ?? value) : value];
  });
  return { ...Object.fromEntries(entries), ...networkFromContext(stack) };
}

function stackName(app: App): string {
  const name: unknown = app.node.tryGetContext("stackName") ?? "Driftwall";
  if (typeof name === "string" && /^[a-z][a-z\d-]{0,127}$/i.test(name)) return name;
  throw new InputError("stackName: must start with a letter, and have at most 128 letters, digits and hyphens");
}

try {
  const app = new App();
  // The name is the stack's id, since the names of the bus and the StackSets follow the construct's path.
  const stack = new Stack(app, stackName(app), {
    description: "driftwall: watches firewalls for drift and exposure",
    // Knowing its own region spares a StackSet that would forward events from there.
    env: { region: process.env.CDK_DEFAULT_REGION },
  });
  const driftwall = new Driftwall(stack, "Driftwall", propsFromContext(stack));
  // The stack has one deployment, so its outputs need no prefix or hash.
  for (const child of driftwall.node.children) if (child instanceof CfnOutput) child.overrideLogicalId(child.node.id);
  app.synth();
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(`driftwall: ${error.message}`);
  process.exit(2);
}
