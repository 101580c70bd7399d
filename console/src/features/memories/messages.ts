import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  add: { en: "Add a memory", zh: "添加记忆" },
  addGroup: { en: "Add a group", zh: "添加分组" },
  anyExpiry: { en: "Any expiry", zh: "全部到期时间" },
  anyGroup: { en: "Any group", zh: "全部分组" },
  anyType: { en: "Any type", zh: "全部类型" },
  approve: { en: "Approve", zh: "确认" },
  content: { en: "Content", zh: "内容" },
  deleteGroup: { en: "Its memories stay, without a group.", zh: "其中的记忆会保留，但不再属于任何分组。" },
  deleteHistory: { en: "Delete the history", zh: "删除历史" },
  deleteHistoryMessage: {
    en: "The earlier versions are destroyed. The current memory stays.",
    zh: "历史版本将被销毁，当前记忆保留。",
  },
  deleteMessage: {
    en: "No agent will recall it again, and answers that cite it are erased: {content}",
    zh: "智能体将不再记得此内容，引用它的回答也会被抹除：{content}",
  },
  deleteTitle: { en: "Delete this memory?", zh: "删除这条记忆？" },
  description: {
    en: "Only you, and agents that answer you, can read these.",
    zh: "只有你和为你作答的智能体可以读取。",
  },
  editTitle: { en: "Edit the memory", zh: "编辑记忆" },
  empty: {
    en: "Add a fact or preference that agents should remember about you.",
    zh: "添加希望智能体记住的事实或偏好。",
  },
  eraseAll: { en: "Erase all", zh: "全部抹除" },
  eraseAllMessage: {
    en: "All your memories and their groups are erased. This cannot be undone.",
    zh: "你的所有记忆及其分组将被抹除，且无法恢复。",
  },
  eraseAllTitle: { en: "Erase all your memories?", zh: "抹除你的所有记忆？" },
  expiresEver: { en: "Has an expiry", zh: "设有到期日" },
  expiresWithin: { en: "Expires within {days:day|days}", zh: "{days} 天内到期" },
  expiryHint: {
    en: "It is forgotten after that day. Leave it empty to keep it.",
    zh: "当天结束后将被遗忘。留空则一直保留。",
  },
  export: { en: "Export", zh: "导出" },
  filterByTag: { en: "Show the tag {tag}", zh: "筛选标签 {tag}" },
  group: { en: "Group", zh: "分组" },
  groups: { en: "Groups", zh: "分组" },
  history: { en: "History", zh: "历史" },
  memories: { en: "Memories", zh: "记忆" },
  myMemories: { en: "My memories", zh: "我的记忆" },
  noGroups: { en: "Add a group to sort your memories.", zh: "添加分组来整理记忆。" },
  noHistory: { en: "Nothing has superseded an earlier version of this memory.", zh: "这条记忆没有被取代的历史版本。" },
  nothingRecalled: { en: "No memory bears on that.", zh: "没有相关的记忆。" },
  nothingToReview: { en: "Nothing awaits your review.", zh: "没有待确认的记忆。" },
  partial: {
    en: "The memory index is not up to date, so memories may be missing.",
    zh: "记忆索引尚未更新，结果可能不完整。",
  },
  pending: { en: "To review", zh: "待确认" },
  recall: { en: "Recall", zh: "召回" },
  recallHint: {
    en: "See which memories an agent would recall for a question.",
    zh: "查看智能体针对某个问题会召回哪些记忆。",
  },
  recallTest: { en: "Recall test", zh: "召回测试" },
  reject: { en: "Reject", zh: "拒绝" },
  rejectMessage: {
    en: "A new memory is deleted, and an updated one gets its previous text back: {content}",
    zh: "新增的记忆将被删除，被更新的记忆将恢复原文：{content}",
  },
  rejectTitle: { en: "Reject this memory?", zh: "拒绝这条记忆？" },
  review: { en: "Review", zh: "待确认" },
  reviewCount: { en: "Review ({count})", zh: "待确认（{count}）" },
  reviewHint: {
    en: "Agents learned these from your messages, and already recall them.",
    zh: "这些是智能体从你的消息中提取的记忆，已可被召回。",
  },
  tag: { en: "Tag", zh: "标签" },
  tags: { en: "Tags", zh: "标签" },
  tagsHint: { en: "One on a line.", zh: "每行一个。" },
  validPeriod: { en: "Valid", zh: "有效期" },
  yourWords: { en: "Your words", zh: "你的原话" },
});

export const memoryTypeNames = defineMessages({
  FACT: { en: "Fact", zh: "事实" },
  PREFERENCE: { en: "Preference", zh: "偏好" },
  RULE: { en: "Rule", zh: "规则" },
  NOTE: { en: "Note", zh: "笔记" },
});

export const memoryErrorMessages = defineMessages({
  MEMORY_NOT_FOUND: { en: "This memory has expired or was deleted.", zh: "这条记忆已过期或已被删除。" },
  NOTHING_TO_UNDO: { en: "This memory has no change to undo.", zh: "这条记忆没有可撤销的变更。" },
  REQUEST_ID_REUSED: { en: "The request's ID was already used for other content.", zh: "该请求 ID 已用于其他内容。" },
  SEMANTIC_KEY_TAKEN: { en: "Another memory has the same key.", zh: "另一条记忆使用了相同的键。" },
});
