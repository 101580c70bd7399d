import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  agentGreeting: { en: "Ask {name} a question.", zh: "向{name}提问吧。" },
  agentOption: { en: "Agent: {name}", zh: "智能体：{name}" },
  answerWith: { en: "Answer with", zh: "回答方式" },
  baseGreeting: {
    en: "Ask anything about “{name}”. Every answer names its sources, or says that there are none.",
    zh: "关于“{name}”，你想了解什么？每个回答都注明来源，没有依据时会如实说明。",
  },
  baseOption: { en: "Base: {name}", zh: "知识库：{name}" },
  conversations: { en: "Conversations", zh: "会话" },
  defaultModel: { en: "The base's model", zh: "知识库的默认模型" },
  deleteConversation: { en: "Delete conversation", zh: "删除会话" },
  deleteConversationMessage: {
    en: "“{title}” is deleted with its answers and summaries.",
    zh: "将删除“{title}”及其回答和摘要。",
  },
  getStarted: { en: "Get started", zh: "快速开始" },
  newConversation: { en: "New conversation", zh: "新会话" },
  noConversations: { en: "Your conversations will be listed here.", zh: "你的会话将显示在这里。" },
  noTargets: { en: "There is nothing here for you to ask yet.", zh: "暂时没有可提问的对象。" },
  quoteSources: { en: "Quote the sources", zh: "直接引用原文" },
  target: { en: "Whom to ask", zh: "提问对象" },
  title: { en: "Ask", zh: "问答" },
  untitled: { en: "Untitled", zh: "未命名" },
});

export const summaryMessages = defineMessages({
  covers: { en: "Covers", zh: "范围" },
  deleteMessage: { en: "The agent will no longer find this summary.", zh: "智能体将无法再检索到此摘要。" },
  empty: {
    en: "An agent with a chat model summarises the earlier turns once a conversation grows long.",
    zh: "会话变长后，配有对话模型的智能体会为较早的对话生成摘要。",
  },
  summariseNow: { en: "Summarise now", zh: "立即生成摘要" },
  test: { en: "Retrieval test", zh: "检索测试" },
  title: { en: "Summaries", zh: "摘要" },
  writing: { en: "A summary is being written.", zh: "正在生成摘要。" },
});

export const traceMessages = defineMessages({
  candidate: { en: "Candidate", zh: "候选段落" },
  confidence: {
    en: "Confidence {confidence}; an answer needs {threshold}.",
    zh: "置信度 {confidence}，给出回答至少需要 {threshold}。",
  },
  contextWindow: { en: "Context window: {count} tokens", zh: "上下文窗口：{count} 个令牌" },
  earlierTurn: { en: "An earlier turn, or a tool's result.", zh: "较早的对话或工具的结果。" },
  noCandidates: { en: "The search found no passage.", zh: "检索未找到任何段落。" },
  open: { en: "How this was answered", zh: "查看回答过程" },
  probability: { en: "Chance of being the best", zh: "为最佳段落的概率" },
  prompt: { en: "Request to the chat model", zh: "发送给对话模型的请求" },
  quoted: { en: "Quoted", zh: "已引用" },
  search: { en: "Search for “{query}”", zh: "检索“{query}”" },
  unsupported: {
    en: "A citation was removed, because its source does not contain: {values}",
    zh: "有引用被移除，因为其来源不包含：{values}",
  },
});

export const askErrorMessages = defineMessages({
  COMPACTION_ENDED: { en: "The summary is no longer being written.", zh: "该摘要任务已结束。" },
  MEMORY_DELETED: {
    en: "A summary was deleted, because it came from a memory that has been deleted.",
    zh: "有摘要已被删除，因为它源自已删除的记忆。",
  },
  NOTHING_TO_COMPACT: {
    en: "There is nothing to summarise yet. That needs a chat model, and more than the latest turns.",
    zh: "暂时无法生成摘要：需要对话模型，且最近几轮对话不会被摘要。",
  },
  SUMMARY_MISSING: { en: "The summary has not arrived yet.", zh: "尚未收到摘要。" },
  SUMMARY_NOT_RESTORED: { en: "A summary was not in the restored backup.", zh: "恢复的备份中缺少一条摘要。" },
  SUMMARY_WITHHELD: { en: "You can no longer read a source of this summary.", zh: "你已无权查看此摘要的来源。" },
});
