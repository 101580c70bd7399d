import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  build: { en: "Build", zh: "构建" },
  darkTheme: { en: "Dark theme", zh: "深色主题" },
  lightTheme: { en: "Light theme", zh: "浅色主题" },
  mainNavigation: { en: "Main", zh: "主导航" },
  manage: { en: "Manage", zh: "管理" },
  menu: { en: "Menu", zh: "菜单" },
  otherLanguage: { en: "中文", zh: "English" },
  signOut: { en: "Sign out", zh: "退出登录" },
  skipToContent: { en: "Skip to content", zh: "跳到正文" },
});
