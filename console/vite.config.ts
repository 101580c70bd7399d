import { defineConfig, type UserConfig } from "vite";

const OUTPUT_DIRECTORY =
  process.env.CONSOLE_OUTPUT_DIRECTORY ?? "../services/control/src/citewell_control/system/console/assets";

const BUNDLER_CHECKS = { moduleLevelDirective: false, pluginTimings: false };

// File names have no hash: the server revalidates them by ETag, and a rebuild then changes files in place.
const consoleConfig: UserConfig = {
  base: "/console/",
  resolve: { tsconfigPaths: true },
  build: {
    outDir: OUTPUT_DIRECTORY,
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: false,
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      checks: BUNDLER_CHECKS,
      output: {
        entryFileNames: "app/console.js",
        assetFileNames: ({ names }) => (names[0]?.endsWith(".css") ? "app/console.css" : "app/[name][extname]"),
      },
    },
  },
};

// Other sites load the widget, so it is bundled with Preact, which is a tenth of React's size.
const widgetConfig: UserConfig = {
  define: { "process.env.NODE_ENV": '"production"' },
  resolve: { tsconfigPaths: true, alias: { "react-dom": "preact/compat", react: "preact/compat" } },
  build: {
    outDir: `${OUTPUT_DIRECTORY}/widget`,
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    lib: {
      entry: "src/widget/main.tsx",
      formats: ["iife"],
      name: "CitewellWidget",
      fileName: () => "widget.js",
      cssFileName: "widget",
    },
    rolldownOptions: { checks: BUNDLER_CHECKS },
  },
};

export default defineConfig(({ mode }) => (mode === "widget" ? widgetConfig : consoleConfig));
