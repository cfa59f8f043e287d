import fc from "fast-check";
import { expect, test } from "vitest";
import { redialDelay } from "../../link/backoff.ts";
import { formatHubUrl, intenticLoopback, parseHubUrl, sandboxIdOf } from "../../link/hub-url.ts";

const PIN = "ab".repeat(32);

test.each([
  [" https://Hub.Example.com/agents/ ", { url: "https://hub.example.com/agents" }],
  ["hub.example.com", { url: "https://hub.example.com" }],
  ["http://[::1]:7431/", { url: "http://[::1]:7431" }],
  [`https://hub.test:7431#sha256=${PIN.toUpperCase()}`, { url: "https://hub.test:7431", pin: PIN }],
])("%j is read as pasted", (typed, route) => {
  expect(parseHubUrl(typed)).toEqual(route);
  expect(parseHubUrl(formatHubUrl(route))).toEqual(route);
});

test.each([
  ["http://hub.example.com", "in clear"],
  ["http://127.0.0.1.example.com", "in clear"],
  ["ftp://hub.test", "not a hub's URL"],
  ["https://hub.test#sha256=abcd…", "64 hex digits"],
])("%j is refused", (typed, cause) => {
  expect(() => parseHubUrl(typed)).toThrow(cause);
});

test("a hub's id comes from its host and sub-path", () => {
  expect(["https://sandbox-9f86d081884c.example.dev", "https://a.test:8443/agents"].map(sandboxIdOf)).toEqual([
    "sandbox-9f86d081884c-example-dev",
    "a-test-8443-agents",
  ]);
});

test("an intentic sandbox's loopback port follows from its id", () => {
  const hosts = [
    "sandbox-9f86d081884c.a.test",
    "0123456789ab.a.test",
    "sandbox-ffffffffffff.a.test",
    "sandbox-9f86.a.test",
  ];
  expect(hosts.map((host) => intenticLoopback(`https://${host}`)?.port)).toEqual([30736, 30565, 29215, undefined]);
});

test("redials are quick in a short outage, and a hub that is gone for days is dialled a few times a minute", () => {
  fc.assert(
    fc.property(fc.nat(1e9), fc.double({ min: 0, max: 1, noNaN: true }), (waited, random) => {
      const delay = redialDelay(waited, random);
      expect(delay).toBeGreaterThanOrEqual(waited > 600_000 ? 15_000 : 25);
      expect(delay).toBeLessThanOrEqual(
        waited < 1000 ? 220 : waited < 60_000 ? 1200 : waited < 600_000 ? 4000 : 30_000,
      );
    }),
    { seed: 4, numRuns: 500 },
  );
  expect(redialDelay(5000, 0)).toBeLessThan(redialDelay(5000, 1));
});
