import { chromium, firefox } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { findOnPath, needPeer } from '../support/peers.js';

// Without these, Chromium calls its makers at each start.
const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

// Firefox has no such switches, so all but loopback goes to a proxy that is not there.
const NO_WAY_OUT = {
  'network.proxy.type': 1,
  'network.proxy.socks': '127.0.0.1',
  'network.proxy.socks_port': 1,
  'network.proxy.socks5_remote_dns': true,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
  'network.dns.disabled': true,
};
// Playwright stays at 1.64: later ones send a command that Debian's Firefox lacks.
const BROWSERS = {
  chromium: { program: 'chromium', driver: chromium, options: { args: OFFLINE } },
  firefox: {
    program: 'firefox-esr',
    driver: firefox,
    options: { channel: 'moz-firefox', firefoxUserPrefs: NO_WAY_OUT },
  },
};
const NAME = process.env.SKEP_TEST_BROWSER ?? 'chromium';
const PROGRAM = findOnPath(BROWSERS[NAME].program);

let browser;
afterAll(async () => (await browser)?.close());

/** A page in a profile of its own. `faults` gathers script errors, breaches of the policy, and requests to elsewhere. */
export async function newPage(context, options) {
  needPeer(context, PROGRAM, `run .ci/peers/${NAME}.sh`);
  browser ??= BROWSERS[NAME].driver.launch({ executablePath: PROGRAM, ...BROWSERS[NAME].options });
  const profile = await (await browser).newContext(options);
  onTestFinished(() => profile.close());
  const page = await profile.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => new URL(request.url()).hostname !== '127.0.0.1' && faults.push(request.url()));
  return { page, faults };
}

/** Waits until this text is visible. */
export function see(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** In Firefox, `fill` adds to a number field's value. */
export async function retype(field, text) {
  await field.press('Control+a');
  await field.pressSequentially(text);
}

/** Presses an admin's button, lets `fill` use its dialog, and confirms. */
export async function act(page, name, fill) {
  await page.getByRole('button', { name }).click();
  const dialog = page.getByRole('dialog', { name });
  await fill?.(dialog);
  await dialog.getByRole('button').last().click();
  await dialog.waitFor({ state: 'detached' });
}

/** The sign-in link that `skep dev` or `skep ui` prints. */
export async function linkOf({ output }) {
  await expect.poll(() => output.stdout).toContain('/ui/#token=');
  return /http:\S+\/ui\/#token=\S+/.exec(output.stdout)[0];
}
