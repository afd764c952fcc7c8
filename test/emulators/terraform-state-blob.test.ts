import { BlobSASPermissions } from "@azure/storage-blob";
import { expect, it, onTestFinished } from "vitest";
import { aState } from "../baseline/formats/terraform/code.ts";
import { startAzurite } from "../support/azurite.ts";
import { driftwall } from "../support/command.ts";

it("reads Terraform state from a Blob URL, and never prints its SAS", async () => {
  const azurite = await startAzurite();
  onTestFinished(() => azurite.close());
  const { containerClient } = await azurite.service.createContainer("states");
  const ingress = [{ protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: ["0.0.0.0/0"] }];
  const state = JSON.stringify(aState({ "aws_security_group.api": { id: "sg-1", name: "api", ingress } }));
  await containerClient.uploadBlockBlob("net/prod.tfstateenv:eu", state, state.length);
  const lint = async (name, permissions) => {
    const sas = { permissions: BlobSASPermissions.parse(permissions), expiresOn: new Date(Date.now() + 3_600_000) };
    const result = await driftwall([
      "lint",
      "--baseline",
      await containerClient.getBlobClient(name).generateSasUrl(sas),
    ]);
    expect(result.stdout + result.stderr).not.toContain("sig=");
    return result;
  };

  expect(await lint("net/prod.tfstateenv:eu", "r")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("SSH"),
  });
  expect(await lint("net/prod.tfstateenv:eu", "w")).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("403"),
  });
  expect(await lint("gone.tfstate", "r")).toMatchObject({ status: 2 });
});
