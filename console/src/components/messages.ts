import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  choose: { en: "Choose…", zh: "请选择…" },
  copyNow: { en: "Copy this now", zh: "请立即复制" },
  discardChanges: { en: "Discard changes", zh: "放弃修改" },
  goToStart: { en: "Go to the start page", zh: "返回首页" },
  nextPage: { en: "Next", zh: "下一页" },
  noMatches: { en: "Nothing matches.", zh: "没有匹配项。" },
  noOptions: { en: "There are none yet.", zh: "暂无可选项。" },
  noSuchPage: { en: "This page does not exist, or you do not have access to it.", zh: "页面不存在或你无权访问。" },
  notShownAgain: { en: "It is not shown again.", zh: "之后不会再次显示。" },
  pageNotFound: { en: "Page not found", zh: "找不到页面" },
  pageNumber: { en: "Page {number}", zh: "第 {number} 页" },
  previousPage: { en: "Previous", zh: "上一页" },
  savedValue: { en: "Currently saved:", zh: "当前已保存的内容：" },
  sections: { en: "Sections", zh: "分区" },
  showOptions: { en: "Show options", zh: "显示选项" },
  breadcrumbs: { en: "Breadcrumbs", zh: "当前位置" },
});
