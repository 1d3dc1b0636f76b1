// Runs first in Studio's page, which is served under /pane/N/ but asks for paths from the root.
{
  const prefix = location.pathname.replace(/\/[^/]*$/, "");
  const inPane = (address) => {
    const url = new URL(address, location.href);
    if (url.host === location.host && !url.pathname.startsWith(`${prefix}/`)) {
      url.pathname = prefix + url.pathname;
    }
    return url.href;
  };
  const plainFetch = fetch;
  window.fetch = (address, options) => plainFetch(inPane(address), options);
  window.WebSocket = class extends WebSocket {
    constructor(address, ...rest) {
      super(inPane(address), ...rest);
    }
  };

  // Studio's client cancels the default action of a click, which would give the keys to this pane.
  addEventListener("pointerdown", () => focus(), true);
  addEventListener("focus", () => parent.markFocused?.(frameElement));
  addEventListener("keydown", (event) => parent.handleKey?.(event), true);
}
