import { defineMessages } from "@/i18n/catalog";

export const chatMessages = defineMessages({
  askQuestion: { en: "Ask a question", zh: "输入问题" },
  changedSinceSync: { en: "Changed since its last sync", zh: "上次同步后已有更新" },
  closestPassages: { en: "The closest passages", zh: "最接近的段落" },
  conversation: { en: "Conversation", zh: "会话内容" },
  helpful: { en: "Helpful", zh: "有帮助" },
  incomplete: { en: "This answer is incomplete.", zh: "此回答不完整。" },
  memory: { en: "Personal memory", zh: "个人记忆" },
  noGrant: {
    en: "No file here is granted to you, so nothing could be searched. Ask an administrator for access.",
    zh: "你尚未获得这里任何文件的授权，因此无法检索。请联系管理员授权。",
  },
  notHelpful: { en: "Not helpful", zh: "没帮助" },
  partial: { en: "Part of the search failed, so sources may be missing.", zh: "部分检索失败，来源可能不全。" },
  replaced: { en: "This passage has since been replaced.", zh: "该段落已被更新的内容取代。" },
  searching: { en: "Searching…", zh: "正在检索…" },
  send: { en: "Send", zh: "发送" },
  source: { en: "Source {number}: {name}", zh: "来源 {number}：{name}" },
  stop: { en: "Stop", zh: "停止" },
  stopped: { en: "Stopped.", zh: "已停止。" },
  ungrounded: { en: "This answer rests on no source.", zh: "此回答没有来源依据。" },
  withheld: { en: "Withheld: you can no longer read one of its sources.", zh: "已隐藏：你已无权查看其中的来源。" },
});

export const locatorMessages = defineMessages({
  lines: { en: "line {range}", zh: "第 {range} 行" },
  pages: { en: "p. {range}", zh: "第 {range} 页" },
  paragraphs: { en: "¶ {range}", zh: "第 {range} 段" },
  rows: { en: "row {range}", zh: "第 {range} 行" },
  slides: { en: "slide {range}", zh: "第 {range} 张幻灯片" },
  turns: { en: "turn {range}", zh: "第 {range} 轮" },
});
