"use strict";
// The console works without this script. It keeps an open page current, and stops a form being sent twice.
{
  const PULSE_MS = 2000;
  const REFRESH_MS = 30000;

  const live = () => document.getElementById("flowx-live");
  let refreshed = Date.now();

  async function read(url) {
    const response = await fetch(url, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    return response.text();
  }

  async function refresh() {
    const page = new DOMParser().parseFromString(await read(location.href), "text/html");
    const fresh = page.getElementById("flowx-live");
    for (const open of live().querySelectorAll("details[open]")) {
      page.getElementById(open.id)?.setAttribute("open", "");
    }
    const focused = live().contains(document.activeElement) && document.activeElement.href;
    live().replaceWith(fresh);
    [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
    refreshed = Date.now();
  }

  async function watch() {
    const { pulse, pulseUrl } = live().dataset;
    try {
      // Someone who is selecting text is about to copy it.
      if (!document.hidden && getSelection().isCollapsed) {
        if (Date.now() - refreshed > REFRESH_MS || (pulseUrl && (await read(pulseUrl)) !== pulse)) await refresh();
        live().classList.remove("flowx-offline");
      }
    } catch {
      live().classList.add("flowx-offline");
    }
    setTimeout(watch, PULSE_MS);
  }

  if (live()) setTimeout(watch, PULSE_MS);

  for (const form of document.querySelectorAll(".flowx-form")) {
    const button = form.querySelector("button");
    form.addEventListener("submit", () => (button.disabled = true));
    addEventListener("pageshow", () => (button.disabled = false));
  }
}
