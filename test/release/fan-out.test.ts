import { expect, it } from "vitest";
import { parseTask } from "../../shared/fanout/tasks.ts";
import { aDeployment } from "../support/fan-out.ts";
import released from "./fixtures/fan-out.json" with { type: "json" };

const [NAT, TRUSTING] = Object.keys(released.estate);
const idsOf = ({ findings }) => findings.map(({ id }) => id).sort();

async function upgraded() {
  const deployment = aDeployment(structuredClone(released.estate));
  for (const [key, text] of Object.entries(released.documents)) deployment.texts.set(key, text);
  await deployment.wait(3 * 3600);
  return deployment;
}

it.each(released.tasks)("takes a queued $kind task whole", (task) => {
  expect(parseTask(task)).toMatchObject(task);
});

it.each([
  ["a round", (deployment) => deployment.round()],
  ["a change, before any round", (deployment) => deployment.change(TRUSTING).then(() => deployment.wait(900))],
  ["a change to the NAT gateway's scope", (deployment) => deployment.change(NAT).then(() => deployment.wait(900))],
])("announces and resolves nothing after %s", async (_name, act) => {
  const deployment = await upgraded();
  await act(deployment);

  expect(deployment.reads).not.toEqual([]);
  expect(deployment.announced()).toEqual([]);
  expect([...deployment.deadLetters, ...deployment.log.filter(({ level }) => level === "error")]).toEqual([]);
  expect(idsOf(deployment.report())).toEqual(idsOf(JSON.parse(released.documents["report.json"])));
});

it("resolves an old alert once it is mended", async () => {
  const deployment = await upgraded();
  deployment.estate[TRUSTING][0].SecurityGroups[0].IpPermissions = [];
  await deployment.round();

  expect(deployment.announced()).toEqual([["resolved internet-exposure bastion"]]);
});
