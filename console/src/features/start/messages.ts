import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  addDocuments: { en: "2. Add documents", zh: "2. 添加文档" },
  addDocumentsHint: {
    en: "PDF, Office, HTML, Markdown, spreadsheets, email, images and more.",
    zh: "支持 PDF、Office、HTML、Markdown、表格、邮件、图片等。",
  },
  addModel: { en: "4. Add a chat model (optional)", zh: "4. 添加对话模型（可选）" },
  addModelHint: {
    en: "Without one, answers quote the sources. A chat model writes them in its own words, with the same citations.",
    zh: "不使用对话模型时，回答直接引用原文。对话模型会用自己的话作答，并同样注明来源。",
  },
  askAdministrator: {
    en: "No chat model is available. An administrator can add one.",
    zh: "暂无可用的对话模型，可请管理员添加。",
  },
  askQuestion: { en: "3. Ask a question", zh: "3. 提问" },
  askQuestionHint: { en: "This is possible once a document is ready.", zh: "文档就绪后即可提问。" },
  base: { en: "Knowledge base", zh: "知识库" },
  connectProvider: { en: "Connect a provider", zh: "连接模型供应商" },
  createBase: { en: "1. Create a knowledge base", zh: "1. 创建知识库" },
  createBaseHint: {
    en: "A base holds documents that the same people search.",
    zh: "知识库用于存放供同一批人检索的文档。",
  },
  description: { en: "From your documents to a first cited answer.", zh: "从你的文档到第一个带来源的回答。" },
  done: { en: "Done", zh: "已完成" },
  downloadLocal: { en: "Download {name} ({size})", zh: "下载 {name}（{size}）" },
  fileCounts: {
    en: "{ready} ready, {pending} in progress, {failed} failed",
    zh: "{ready} 个就绪，{pending} 个处理中，{failed} 个失败",
  },
  localBusy: { en: "Preparing {name}", zh: "正在准备 {name}" },
  startLocal: { en: "Start {name}", zh: "启动 {name}" },
  title: { en: "Get started", zh: "快速开始" },
  useModel: { en: "Use this model", zh: "使用此模型" },
});
