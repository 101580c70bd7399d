import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  account: { en: "Account", zh: "账户" },
  accounts: { en: "Provider accounts", zh: "供应商账户" },
  accountsHint: {
    en: "Keys are encrypted, and never shown again. An account can be deleted once it has no models.",
    zh: "密钥加密保存，不会再次显示。账户下没有模型时才可删除。",
  },
  addAccount: { en: "Add an account", zh: "添加账户" },
  addModel: { en: "Add a model", zh: "添加模型" },
  advanced: { en: "Limits and prices", zh: "限制与价格" },
  apiKey: { en: "API key", zh: "API 密钥" },
  apiVersion: { en: "API version", zh: "API 版本" },
  baseUrl: { en: "Base URL", zh: "接口地址" },
  baseUrlHint: { en: "Empty means the provider's usual address.", zh: "留空则使用供应商的默认地址。" },
  catalog: { en: "Catalog", zh: "模型目录" },
  contextTokens: { en: "Context window in tokens", zh: "上下文窗口（令牌数）" },
  contextTokensHint: { en: "Empty means the size that the server reports.", zh: "留空则使用服务器报告的大小。" },
  deleteAccount: { en: "Its key is destroyed.", zh: "其密钥将被销毁。" },
  fixedForEmbedding: {
    en: "Stored vectors depend on this. To change it, add another model and switch the knowledge bases to it.",
    zh: "已存储的向量依赖此项。如需更改，请添加另一个模型并切换知识库。",
  },
  inputPrice: { en: "Price of a million input tokens", zh: "每百万输入令牌价格" },
  instancesHint: { en: "What knowledge bases and agents can call.", zh: "知识库和智能体可调用的模型。" },
  keepKeyHint: { en: "Leave it empty to keep the stored key.", zh: "留空则保留已保存的密钥。" },
  local: { en: "Local models", zh: "本地模型" },
  maxConcurrency: { en: "Calls at once", zh: "最大并发数" },
  model: { en: "Model", zh: "模型" },
  modelName: { en: "The provider's name for the model", zh: "供应商的模型名称" },
  models: { en: "Models", zh: "模型" },
  modelsAndAccounts: { en: "Models and accounts", zh: "模型与账户" },
  noAccounts: {
    en: "Add an account to use a hosted model or your own model server.",
    zh: "添加账户即可使用云端模型或自建模型服务。",
  },
  outputPrice: { en: "Price of a million output tokens", zh: "每百万输出令牌价格" },
  probePassed: { en: "The model answered.", zh: "模型响应正常。" },
  provider: { en: "Provider", zh: "供应商" },
  timeoutSeconds: { en: "Timeout in seconds", zh: "超时（秒）" },
  usage: { en: "Usage and budget", zh: "用量与预算" },
});

export const modelErrorMessages = defineMessages({
  CATALOG_REJECTED: { en: "The catalog's content was rejected.", zh: "模型目录的内容未通过校验。" },
  LOCAL_MODEL_NOT_DOWNLOADED: { en: "Download the model first.", zh: "请先下载该模型。" },
  LOCAL_RUNTIME_MISSING: {
    en: "The program that runs this model is not installed on the server.",
    zh: "服务器上未安装运行该模型所需的程序。",
  },
  PROVIDER_ACCOUNT_IN_USE: {
    en: "Models still use this account. Delete them first.",
    zh: "仍有模型在使用此账户，请先删除这些模型。",
  },
  PROVIDER_REPLY_MISSING: { en: "The model did not answer the test request.", zh: "模型未能响应测试请求。" },
  SETTING_IS_FIXED: {
    en: "That setting cannot be changed. Add another model or account instead.",
    zh: "该设置不可更改，请另行添加模型或账户。",
  },
});

export const dependentMessages = defineMessages({
  hidden: { en: "{count} more, outside your scopes", zh: "另有 {count} 项不在你的范围内" },
  memories: { en: "Memories and conversation summaries", zh: "记忆和会话摘要" },
  unused: { en: "No agent, knowledge base or business index uses it.", zh: "没有智能体、知识库或业务索引在使用它。" },
  usedBy: {
    en: "These use it, and will fail or lose a function:",
    zh: "以下对象正在使用它，将无法工作或失去部分功能：",
  },
});

export const localMessages = defineMessages({
  deleteFiles: { en: "Delete the files", zh: "删除文件" },
  deleteFilesTitle: { en: "Delete the files of {name}?", zh: "删除 {name} 的文件？" },
  description: { en: "They run on this server, and send nothing out.", zh: "在本服务器上运行，不向外发送数据。" },
  size: { en: "Size", zh: "大小" },
  skipAtBoot: { en: "Do not start at boot", zh: "取消开机启动" },
  start: { en: "Start", zh: "启动" },
  startAtBoot: { en: "Start at boot", zh: "设为开机启动" },
  startsAtBoot: { en: "Starts at boot", zh: "开机启动" },
  stop: { en: "Stop", zh: "停止" },
  stopTitle: { en: "Stop {name}?", zh: "停止 {name}？" },
});

export const catalogMessages = defineMessages({
  addSource: { en: "Add a source", zh: "添加来源" },
  daily: { en: "Sync every day", zh: "每日同步" },
  deleteSource: {
    en: "Its entries leave the catalog. Your models are not affected.",
    zh: "其条目将从目录中移除，不影响已有的模型。",
  },
  mirrorUrl: { en: "A mirror's URL, if you use one", zh: "镜像地址（可选）" },
  noSources: {
    en: "Only the built-in catalog is in use. Add a source to fetch more.",
    zh: "当前仅使用内置目录。添加来源可获取更多模型。",
  },
  published: { en: "Published", zh: "发布时间" },
  source: { en: "Source", zh: "来源" },
  sources: { en: "Catalog sources", zh: "目录来源" },
  sourcesHint: { en: "A failed sync leaves the published catalog as it is.", zh: "同步失败不会影响已发布的目录。" },
  sync: { en: "Sync now", zh: "立即同步" },
  templates: { en: "Known models", zh: "已知模型" },
  use: { en: "Use", zh: "使用" },
});

export const usageMessages = defineMessages({
  budget: { en: "Token budget", zh: "令牌预算" },
  budgetHint: {
    en: "When a budget is used up, calls to model providers are refused until the next day or month in UTC.",
    zh: "预算用完后，对模型供应商的调用将被拒绝，直至下一个 UTC 日或月。",
  },
  caller: { en: "Caller", zh: "调用者" },
  calls: { en: "Calls", zh: "调用次数" },
  cost: { en: "Cost", zh: "费用" },
  empty: { en: "No model has been called yet.", zh: "还没有模型调用。" },
  failures: { en: "Failures", zh: "失败次数" },
  inputTokens: { en: "Tokens in", zh: "输入令牌" },
  outputTokens: { en: "Tokens out", zh: "输出令牌" },
  spentBy: { en: "{name} today", zh: "{name} 今日用量" },
  spentThisMonth: { en: "Spent this month", zh: "本月已用" },
  spentToday: { en: "Spent today", zh: "今日已用" },
  system: { en: "Background jobs", zh: "后台任务" },
  tokensPerDay: { en: "Tokens a day", zh: "每日令牌数" },
  tokensPerMonth: { en: "Tokens a month", zh: "每月令牌数" },
  usage: { en: "Usage", zh: "用量" },
});

export const modelTypeNames = defineMessages({
  CHAT: { en: "Chat", zh: "对话" },
  EMBEDDING: { en: "Embedding", zh: "向量" },
  RERANK: { en: "Reranking", zh: "重排" },
});

export const stateNames = defineMessages({
  DEPRECATED: { en: "Deprecated", zh: "已弃用" },
  DOWNLOADED: { en: "Downloaded", zh: "已下载" },
  DOWNLOADING: { en: "Downloading", zh: "下载中" },
  FAILED: { en: "Failed", zh: "失败" },
  NOT_DOWNLOADED: { en: "Not downloaded", zh: "未下载" },
  NOT_RUN: { en: "Not run", zh: "未运行" },
  PASSED: { en: "Passed", zh: "通过" },
  PREPARING: { en: "Preparing", zh: "准备中" },
  PUBLISHED: { en: "Published", zh: "已发布" },
  READY: { en: "Ready", zh: "就绪" },
  RETIRED: { en: "Retired", zh: "已下线" },
  RUNNING: { en: "Running", zh: "运行中" },
  STARTING: { en: "Starting", zh: "启动中" },
});
