import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  chat: { en: "Chat", zh: "在线问答" },
  close: { en: "Close", zh: "关闭" },
  hideChat: { en: "Hide the chat", zh: "收起" },
  notAllowed: {
    en: "The chat cannot be reached, or this site is not allowed to use it.",
    zh: "无法连接问答服务，或本站未获准使用。",
  },
  openChat: { en: "Ask a question", zh: "在线问答" },
  signInFirst: { en: "Sign in to this site to ask a question.", zh: "请先登录本站再提问。" },
});
