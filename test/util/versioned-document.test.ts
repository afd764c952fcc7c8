import { expect, it, vi } from "vitest";
import * as z from "zod";
import { InputError } from "../../shared/util/errors.ts";
import { readDocument, StateError, updateDocument } from "../../shared/util/versioned-document.ts";

const schema = z.object({ names: z.array(z.string()), scans: z.number().default(0) });
const definition = { key: "seen.json", version: 2, schema, empty: { names: [], scans: 0 } };
const counted = (value) => ({ ...value, scans: value.scans + 1 });

function storeHolding(text?: string) {
  return {
    location: "here",
    read: vi.fn(async () => (text === undefined ? undefined : { text, revision: "r1" })),
    write: vi.fn(async () => true),
  };
}

it("opens an earlier version, and stores the current one", async () => {
  const store = storeHolding('\uFEFF{"version":1,"data":{"names":["a"]}}\r\n');
  expect(await updateDocument(store, definition, counted)).toEqual({ names: ["a"], scans: 1 });
  expect(store.write.mock.calls).toEqual([["seen.json", '{"version":2,"data":{"names":["a"],"scans":1}}\n', "r1"]]);
});

it.each([undefined, '{"version":2,"data":{"names":[],"scans":0}}'])("does not rewrite %s unchanged", async (text) => {
  const store = storeHolding(text);
  await updateDocument(store, definition, ({ names, scans }) => ({ scans, names }));
  expect(store.write).not.toHaveBeenCalled();
});

it("stores a change made in place, without spoiling the empty value", async () => {
  const store = storeHolding();
  await updateDocument(store, definition, (value) => Object.assign(value, { scans: 5 }));
  expect(store.write).toHaveBeenCalledOnce();
  expect(definition.empty.scans).toBe(0);
});

it("never stores what it could not read back", async () => {
  const store = storeHolding();
  await expect(updateDocument(store, definition, () => ({ names: [], scans: Number.NaN }))).rejects.toThrow(/scans/);
  expect(store.write).not.toHaveBeenCalled();
});

it("gives up when other writers always come first", async () => {
  const store = { ...storeHolding(), write: async () => false };
  await expect(updateDocument(store, definition, counted)).rejects.toThrow(StateError);
});

it.each([
  { text: " \n", says: "is damaged (it is empty)" },
  { text: "\0\0\0", says: "is damaged (it is not valid JSON)" },
  { text: "null", says: "is damaged (it has no valid version)" },
  { text: '{"version":"2","data":{"names":[]}}', says: "is damaged (it has no valid version)" },
  { text: '{"version":2}', says: "is damaged (data: " },
  { text: '{"version":2,"data":{"names":["a",7]}}', says: "is damaged (data.names[1]: " },
  { text: '{"version":3}', says: "was written by a newer driftwall (version 3; this one reads up to 2)" },
])("refuses $text", async ({ text, says }) => {
  const reading = readDocument(storeHolding(text), definition);
  await expect(reading).rejects.toThrow(InputError);
  await expect(reading).rejects.toThrow(`seen.json in the state store here ${says}`);
});
