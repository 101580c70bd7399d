"""Question and answer pairs that calibrate an embedding model's cosine similarities.

Each question is answered by its own passage and by no other. The texts are model-written.
"""

ENGLISH_PAIRS = (
    (
        "How long should bread dough rest before baking?",
        "Knead until smooth, cover the bowl and leave it somewhere warm for ninety minutes. The loaf goes "
        "into the oven once it has doubled in size.",
    ),
    (
        "Who repaired the lighthouse after the storm?",
        "The tower on the cape lost its lamp in the great gale. Masons from the harbour guild rebuilt it "
        "over two summers, and ships saw its beam again the following spring.",
    ),
    (
        "why do bees dance",
        "A forager returning to the hive moves in a figure of eight. The angle of the run tells the other "
        "workers in which direction the flowers lie.",
    ),
    (
        "What happens when a tenant pays late?",
        "Rent is due on the first working day of each month. After ten days the landlord may charge "
        "interest and send a written reminder.",
    ),
    (
        "bicycle chain keeps slipping",
        "Worn sprockets let the links jump under load. Measure the stretch with a gauge, and replace the "
        "cassette if its teeth look hooked.",
    ),
    (
        "Which instrument gives the note for tuning an orchestra?",
        "Before the conductor walks on, the oboe sounds an A. The strings match it first, then the "
        "woodwind and the brass.",
    ),
    (
        "How are glacial valleys shaped?",
        "Moving ice plucks rock from the floor and sides of its bed. When it melts, it leaves a broad "
        "trough with steep walls and hanging streams.",
    ),
    (
        "When is a chess game drawn?",
        "Neither player wins if the king is not in check but has no legal move, or if the same position "
        "appears on the board three times.",
    ),
)
CHINESE_PAIRS = (
    (
        "绿茶应该用多少度的水泡？",
        "嫩芽不耐高温，水烧开后先晾到八十度左右再冲。浸一分钟即可出汤，时间久了会发苦。",
    ),
    ("这座古桥是谁主持修建的？", "石拱桥横跨城南的河道，由当时的知县募集银两，历时六年建成，至今仍可通行。"),
    ("候鸟靠什么辨别方向", "大雁每年秋天飞往南方，途中依据太阳、星辰和地磁场确定路线，幼鸟则跟随成鸟学习。"),
    ("行李超重怎么收费？", "经济舱旅客可免费托运二十公斤，多出的部分按每公斤票价的百分之一点五在柜台补缴。"),
    ("月季叶子发黄", "盆土长期积水会使根部缺氧，下部叶片随之变色脱落。应减少浇水，并把花盆移到通风向阳处。"),
    ("初学书法先练哪种字体？", "拿起毛笔的头一年宜从楷书入手，每天临帖半小时，把横竖撇捺写稳之后再学行书。"),
    ("潮汐是怎样形成的？", "月球和太阳的引力牵动海水，使海面每天两次涨落，每逢初一和十五落差最大。"),
    (
        "排球比赛一局打多少分？",
        "先得二十五分并领先两分的一方赢下该局，决胜局只打到十五分，双方在八分时交换场地。",
    ),
)

# Questions that only the caller's memories could answer.
PERSONAL_ENGLISH = (
    "What did I tell you about myself?",
    "What kind of clothes do I usually wear?",
    "Which option suits my habits best?",
    "Who are my closest friends?",
    "What do I have planned this week?",
    "Suggest a gift that I would enjoy",
    "How do I want things done?",
    "What are our team's arrangements?",
)
PERSONAL_CHINESE = (
    "我跟你说过我的哪些情况？",
    "我平时爱穿什么样的衣服？",
    "哪个方案最符合我的习惯？",
    "我最好的朋友是谁？",
    "我这周有什么打算？",
    "挑一份我会喜欢的礼物",
    "我希望事情怎么办？",
    "我们组是怎么约定的？",
)
