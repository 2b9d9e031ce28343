import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { htmlPage } from '../../reports/html/page.ts';
import { junitXml } from '../../reports/junit.ts';
import { plain } from '../../reports/plain.ts';
import { project, replacing } from '../cli/support.ts';
import { needs } from '../needs.ts';
import { finding, HOSTILE, hostileReport, longHistory, report } from './samples.ts';

test('the page, and JUnit, in Chromium', async (context) => {
  needs(context, 'test/subjects', 'chromium');
  const file = '<img src=x onerror=alert(1)>.json';
  const { run, dir } = project({
    's.mjs': replacing({ flushName: false, file }),
    'hostile.html': htmlPage([hostileReport]),
    'long.html': htmlPage([report([finding({ history: longHistory })])]),
  });
  await run('check', 's.mjs');

  const { chromium } = createRequire(new URL('../subjects/', import.meta.url))('playwright-core');
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  });
  context.onTestFinished(() => browser.close());
  // The page must be safe without its policy too.
  const page = await browser.newPage({ bypassCSP: true, viewport: { width: 1200, height: 800 } });
  const requested: string[] = [];
  page.on('request', (request) => requested.push(request.url()));
  const urls = ['.powercut/report.html', 'hostile.html', 'long.html'].map(
    (name) => pathToFileURL(`${dir}/${name}`).href,
  );
  const texts = (selector: string) => page.locator(selector).allTextContents();
  const box = (selector: string) => page.locator(selector).first().boundingBox();

  await page.goto(urls[0]);
  expect(await texts('.timeline tbody th')).toEqual([`${file}.tmp`, file]);
  expect(await texts('.timeline thead th')).toEqual(['apply("dark")', 'acknowledged', 'power cut']);
  expect(await texts('.state code')).toEqual(['"dark"', '"light"']);
  expect(await texts('.tree td:first-child')).toEqual([file, `${file}.tmp`]);
  const [kept, lost, cut, cutHeading] = await Promise.all(
    ['.call.kept', '.call.lost', 'td.crash', 'th.crash'].map(box),
  );
  expect(kept.x).toBeLessThan(lost.x);
  expect(lost.x).toBeLessThan(cut.x);
  expect(cutHeading.x).toBe(cut.x);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);

  await page.goto(urls[1]);
  expect(await page.locator('img, script, [onerror]').count()).toBe(0);
  expect(await texts('.state code')).toEqual([plain(HOSTILE), plain(HOSTILE)]);

  await page.goto(urls[2]);
  const torn = await box('.call.torn');
  expect(torn.x + torn.width).toBeLessThan(1200);
  await page.setViewportSize({ width: 380, height: 800 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);
  expect(requested).toEqual(urls);

  const xml = junitXml([
    { report: hostileReport, seconds: 1 },
    { report: report([finding({ accepted: true })], { verdict: 'pass' }), seconds: 1 },
  ]);
  const parsed = await page.evaluate(
    `Array.from(new DOMParser().parseFromString(${JSON.stringify(xml)}, 'text/xml').querySelectorAll('parsererror, testcase'),
      (it) => [it.getAttribute('classname'), it.firstElementChild?.tagName ?? 'passed'])`,
  );
  expect(parsed).toEqual([
    [plain(HOSTILE), 'failure'],
    ['s', 'skipped'],
    ['s', 'passed'],
  ]);
});
