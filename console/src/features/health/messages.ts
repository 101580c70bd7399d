import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  allIndexed: { en: "All changes are indexed.", zh: "所有变更均已索引。" },
  anyState: { en: "Any status", zh: "全部状态" },
  attempts: { en: "Attempts", zh: "尝试次数" },
  dependencies: { en: "Dependencies", zh: "依赖" },
  description: { en: "This page refreshes by itself.", zh: "本页会自动刷新。" },
  failures: { en: "Needs attention", zh: "需要处理" },
  health: { en: "Health", zh: "运行状态" },
  hiddenBase: { en: "A knowledge base that you do not edit", zh: "你无权编辑的知识库" },
  jobs: { en: "Background jobs", zh: "后台任务" },
  lastError: { en: "Last error", zh: "最近的错误" },
  memoryIndex: { en: "Memory index", zh: "记忆索引" },
  noFailures: {
    en: "No file, connector, catalog sync or memory delivery has failed.",
    zh: "没有失败的文件、连接器、目录同步或记忆投递。",
  },
  noJobs: { en: "No job is waiting or running.", zh: "没有等待中或运行中的任务。" },
  open: { en: "Open", zh: "打开" },
  problem: { en: "Problem", zh: "问题" },
  rebuild: { en: "Rebuild", zh: "重建" },
  rebuilding: { en: "Rebuilding", zh: "重建中" },
  rebuildMessage: {
    en: "The index is built again from the stored memories. Recall may be incomplete until it finishes.",
    zh: "将根据已保存的记忆重新建立索引。完成前召回结果可能不完整。",
  },
  rebuildTitle: { en: "Rebuild the memory index?", zh: "重建记忆索引？" },
  service: { en: "Service", zh: "服务" },
  services: { en: "Services", zh: "服务" },
  undelivered: { en: "{count:change is|changes are} not yet indexed.", zh: "{count} 项变更尚未索引。" },
  unknownFailures: {
    en: "These services do not respond, so their failures are unknown: {services}",
    zh: "以下服务没有响应，无法得知其失败情况：{services}",
  },
  unknownJobs: {
    en: "These services do not respond, so their jobs are unknown: {services}",
    zh: "以下服务没有响应，无法得知其任务情况：{services}",
  },
});

export const failureMessages = defineMessages({
  FILES: { en: "{count:file|files} failed to import", zh: "{count} 个文件导入失败" },
  VECTORS: { en: "Vectors cannot be computed", zh: "无法计算向量" },
  CONNECTOR: {
    en: "The last run of the connector {name} had errors or needs confirmation",
    zh: "连接器 {name} 的最近一次运行出错或需要确认",
  },
  CATALOG_SYNC: { en: "The sync of the model catalog {name} failed", zh: "模型目录 {name} 同步失败" },
  MEMORY_DELIVERY: { en: "{count:memory|memories} could not be indexed", zh: "{count} 条记忆未能建立索引" },
});

export const serviceStateNames = defineMessages({
  OK: { en: "OK", zh: "正常" },
  DEGRADED: { en: "Degraded", zh: "降级" },
  DOWN: { en: "Down", zh: "不可用" },
});

export const checkNames = defineMessages({
  database: { en: "Database", zh: "数据库" },
  redis: { en: "Valkey", zh: "Valkey" },
  disk: { en: "Disk", zh: "磁盘" },
  worker: { en: "Worker", zh: "任务进程" },
  models: { en: "Models", zh: "模型" },
});

export const jobStateNames = defineMessages({
  WAITING: { en: "Waiting", zh: "等待中" },
  RUNNING: { en: "Running", zh: "运行中" },
  RETRYING: { en: "Retrying", zh: "重试中" },
  DEAD: { en: "Given up", zh: "已放弃" },
});
