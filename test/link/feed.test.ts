import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compareVersions, PLATFORM, parseFeedUrl, verifyManifest } from "../../link/feed.ts";
import { publicKeyOf, signManifest } from "../../scripts/release-keys.ts";

const [key, other] = [0, 1].map(() => generateKeyPairSync("ed25519").privateKey);
const trusted = [publicKeyOf(key)];
const manifest = {
  version: "1.2.3",
  build: "1.2.3+abc",
  platform: PLATFORM,
  size: 10,
  sha256: "ab".repeat(32),
  expires: "2999-01-01T00:00:00.000Z",
};
const signed = signManifest(manifest, [key]);
const verify = (text: string, keys = trusted) => verifyManifest(Buffer.from(text), keys);

test("one signature by a trusted key is enough, and no key trusts nothing", () => {
  expect(verify(signManifest(manifest, [other, key]))).toEqual(manifest);
  expect(() => verify(signManifest(manifest, [other]))).toThrow("not signed by a key");
  expect(() => verify(signManifest(manifest, []))).toThrow("not signed by a key");
  expect(() => verify(signed, [])).toThrow("not signed by a key");
});

test("a manifest that was saved with a BOM and CRLF still verifies", () => {
  expect(verify(`\ufeff${signed.replaceAll("\n", "\r\n")}`)).toEqual(manifest);
});

test("no change to a character of a signed manifest is accepted", () => {
  const envelope = JSON.parse(signed);
  const places = fc.nat(envelope.manifest.length - 1);
  fc.assert(
    fc.property(places, fc.string({ maxLength: 2 }), (at, put) => {
      fc.pre(put !== envelope.manifest[at]);
      const changed = envelope.manifest.slice(0, at) + put + envelope.manifest.slice(at + 1);
      expect(() => verify(JSON.stringify({ ...envelope, manifest: changed }))).toThrow("not signed");
    }),
    { seed: 6, numRuns: 300 },
  );
});

test.each([
  [{ build: "../../elsewhere" }, 'see "build"'],
  [{ version: "latest" }, 'see "version"'],
  [{ size: 2 ** 40 }, 'see "size"'],
  [{ expires: "never" }, 'see "expires"'],
  [{ expires: "2020-01-01T00:00:00Z" }, "expired"],
  [{ platform: "aix-ppc64" }, "is for aix-ppc64"],
])("a signed manifest with %o is refused", (fields, reason) => {
  expect(() => verify(signManifest({ ...manifest, ...fields }, [key]))).toThrow(reason);
});

test("a login page in place of a manifest is named as such", () => {
  expect(() => verify("<html>")).toThrow("it is not JSON");
});

test("versions are ordered by number", () => {
  const version = fc.array(fc.nat(1200), { minLength: 3, maxLength: 3 });
  fc.assert(
    fc.property(version, version, (a, b) => {
      const expected = Math.sign(a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
      expect(compareVersions(a.join("."), b.join("."))).toBe(expected);
    }),
    {
      seed: 6,
      examples: [
        [
          [1, 10, 0],
          [1, 9, 0],
        ],
      ],
    },
  );
});

test("a feed's URL is read as it was pasted, and holds no login", () => {
  expect(parseFeedUrl(" https://example.com/towline/\n")).toEqual({ url: "https://example.com/towline" });
  for (const typed of ["https://me:secret@example.com", "/srv/feed", "ftp://example.com"])
    expect(() => parseFeedUrl(typed)).toThrow("is not a feed's URL");
});
