import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { destructiveAct } from "../../../workers/device/commands/destructive.ts";
import { HeadAndTail } from "../../../workers/device/commands/head-and-tail.ts";
import { shellLaunch } from "../../../workers/device/commands/shell-launch.ts";

test("what is kept of a stream is its true head and tail, however it is cut into chunks", () => {
  const text = fc.array(fc.constantFrom("a", "é", "€", "🙂"), { maxLength: 60, size: "max" }).map((it) => it.join(""));
  fc.assert(
    fc.property(text, fc.integer({ min: 4, max: 40 }), fc.infiniteStream(fc.nat(50)), (whole, half, sizes) => {
      const bytes = Buffer.from(whole);
      const kept = new HeadAndTail(half);
      for (let at = 0, size = 0; at < bytes.length; at += size) {
        size = sizes.next().value + 1;
        kept.add(bytes.subarray(at, at + size));
      }
      if (bytes.length <= 2 * half) return void expect(kept.text()).toBe(whole);
      const [head, omitted, tail] = kept.text().split(/\n\[… (\d+) bytes omitted …]\n/);
      expect([whole.startsWith(head), whole.endsWith(tail)]).toEqual([true, true]);
      expect(Buffer.byteLength(head + tail) + Number(omitted)).toBe(bytes.length);
      expect(Buffer.byteLength(head + tail)).toBeGreaterThanOrEqual(2 * half - 7);
    }),
    { seed: 1, numRuns: 300 },
  );
});

describe("the seat belt", () => {
  test.each([
    "rm -rf build",
    "cd x && /bin/rm -f -R y",
    "rm build --recursive",
    "A=1 sudo -u me rm -rf /",
    "ls | xargs -0 rm -r",
    "bash -lc 'echo a; rm -rf x'",
    "echo $(rm -rf x)",
    'echo "gone: $(rm -rf x)"',
    "for d in a b; do rm -r $d; done",
    "rm \\\n -rf x",
    "cat <<EOF\ntext\nEOF\nrm -rf x",
    "# it's old\nrm -rf x",
    "find . -name '*.o' -delete",
    "Remove-Item C:\\x -Recurse -Force",
    "cmd /c rd /s /q x",
    "mkfs.ext4 /dev/sda1",
    "dd if=/dev/zero of=/dev/nvme0n1",
    "docker volume prune -f",
    "docker compose -f a.yml down -v",
  ])("holds %j", (command) => expect(destructiveAct(command)).toBeDefined());

  test.each([
    "rm -f a.txt",
    "rm -- -r",
    "Remove-Item a.txt -Force",
    "git rm -r --cached x",
    "grep -r 'rm -rf' .",
    'git commit -m "stop; rm -rf x"',
    "sudo grep -r rm -r .",
    "echo rm -rf x # ; rm -rf y",
    "cat > clean.sh <<'EOF'\nrm -rf build\nEOF",
    "dd if=/dev/sda of=backup.img",
    "docker run --rm -v a:/b image",
    "docker volume ls",
    "npm run format",
  ])("lets %j pass", (command) => expect(destructiveAct(command)).toBeUndefined());

  test.each(["'", '"\\', "a ", "sh ", "<<a\n", "#\n", '"$(', "sudo "])("answers for the longest run of %j", (piece) => {
    expect(destructiveAct(piece.repeat(128_000 / piece.length))).toBeUndefined();
  });
});

describe("the WSL crossing", () => {
  const windows = { platform: "win32", shell: "powershell.exe" } as const;
  const wsl = { platform: "linux", shell: "/bin/zsh", distro: "Ubuntu" } as const;
  const command = `echo "it's $HOME"`;

  test("the script is one argument, and the folder is the other side's", () => {
    expect(shellLaunch(windows, { command, in: "wsl:Debian", cwd: "/srv/my app" })).toEqual({
      file: "wsl.exe",
      args: ["-d", "Debian", "--cd", "/srv/my app", "--exec", "sh", "-lc", command],
    });
    expect(shellLaunch(windows, { command, in: "wsl" }).args).toEqual(["--cd", "~", "--exec", "sh", "-lc", command]);
    const { file, args, cwd } = shellLaunch(wsl, { command, in: "windows", cwd: "C:\\Al's" });
    expect([file, cwd]).toEqual(["powershell.exe", undefined]);
    expect(args.at(-1)).toContain(`-LiteralPath 'C:\\Al''s'; ${command}`);
  });

  test("naming this side crosses nothing, and a computer with no other side says so", () => {
    for (const here of ["wsl", "wsl:Ubuntu"]) expect(shellLaunch(wsl, { command, in: here }).file).toBe("/bin/zsh");
    expect(shellLaunch(windows, { command, in: "windows" })).toEqual(shellLaunch(windows, { command }));
    expect(() => shellLaunch({ ...wsl, distro: undefined }, { command, in: "wsl" })).toThrow("neither Windows nor WSL");
  });
});
