/* Tables that could be read in more than one way: each is read rightly, warned of or refused. */
#include "ingest/reading.h"

#define EDGES "; node__to__node "
#define PATH "node 3" EDGES "0>1 1>2"
#define LIKES "ann\tlikes\tbob\nbob\tknows\tcy\n"
#define PEOPLE "node 3 [ann bob cy]" EDGES "0>1 1>2"
#define SQUARE "0,1,0,1\n1,0,1,0\n0,1,0,0\n1,0,0,0\n"
#define LDBC                                                                                       \
    "created|deleted|Person1.id|Person2.id\n1970-01-01|1970-01-02|0|1\n1970-01-01|1970-01-03|1|"   \
    "2\n"
#define FROM_ONE "1,3\n3,1\n3,2\n2,3\n"

static const reading_case triples[] = {
    {"a", .files = {LIKES}, PEOPLE " relation:int64=1likes 0knows", "triples of head"},
    {"a", .files = {"h,r,t\nann,p,bob\nbob,p,cy\n"}, PEOPLE " r:int64=0p 0p"},
    {"a", .files = {"e1,relation,e2\n0,7,1\n1,8,2\n"}, PATH " relation:int64=7 8"},
    {"a", .files = {"007 is 008\n008 is 120\n"},
     "node 3 [007 008 120]" EDGES "0>1 1>2 relation:int64=0is 0is"},
    {"a", .files = {"ann p bob 5\nbob p cy 6\n"}, PEOPLE " relation:int64=0p 0p column4:int64=5 6"},
    {"--edges a,b", .files = {LIKES, "cy\tfears\tann\n"},
     PEOPLE " 2>0 relation:int64=2likes 1knows 0fears"},
    {"a --edge-columns kind=2", .files = {LIKES}, PEOPLE " kind:int64=1likes 0knows"},
    {"a --target 2", .files = {LIKES}, "node 4 [ann likes bob knows]" EDGES "0>1 2>3"},
    {"a --skip-columns 3", .files = {LIKES}, "node 4 [ann likes bob knows]" EDGES "0>1 2>3"},
    {"a", .files = {"ann bob likes\nbob cy knows\n"}, PEOPLE},
    {"a", .files = {"head,relation,tail\nann,p,bob\nbob,p,cy\n"}, PEOPLE},
    {"a", .files = {"0 p 1\n1 q 2\n2 p 0\n"}, "!--target 3 --edge-columns relation=2 reads"},
    {"a --target 3 --edge-columns relation=2", .files = {"0 p 1\n1 q 2\n"},
     PATH " relation:int64=0p 1q"},
    {"a", .files = {"ann eats tea\nbob eats pie\ncy has ham\n"},
     "node 5 [ann eats bob cy has]" EDGES "0>1 2>1 3>4", "?triples of head, relation and tail"},
    {"a", .files = {"ann likes bob\n"}, "node 2 [ann likes]" EDGES "0>1", "?triples of head"},
    {"a", .files = {"ann likes bob\ncy knows dee\n"}, "node 4 [ann likes cy knows]" EDGES "0>1 2>3",
     "?triples of head"},
    {"a", .files = {"u1 i1 buys\nu2 i2 views\n"}, "node 4 [u1 i1 u2 i2]" EDGES "0>1 2>3"},
    {"a", .files = {"likes ann bob\nknows bob cy\n"}, "!the ends look like --source 2 --target 3"},
};

static const reading_case ends[] = {
    {"a", .files = {LDBC}, "!which --source 3 --target 4 reads"},
    {"a", .files = {LDBC}, "!would be read as '1970-01-01' -> '1970-01-02' with '0' '1', '1970"},
    {"a --source 3 --target 4", .files = {LDBC},
     PATH " created:int64=0 0 deleted:int64=86400 172800"},
    {"a", .files = {"creationDate|Person.id|Post.id\n1262531431499|4|5\n"},
     "!--source 2 --target 3"},
    {"a", .files = {"Person.id|Post.id\n0|1\n1|2\n"}, "!its ends are of two types"},
    {"a", .files = {"Person.id|Person.id|since\n0|1|5\n1|2|6\n"}, PATH " since:int64=5 6"},
    {"a", .files = {"2024-01-31,0,1\n2024-02-15,1,2\n"}, "!column 1 holds dates"},
    {"a", .files = {"weight,p,q\n5,0,1\n6,1,2\n"}, "!column 1 (weight) holds values"},
    {"a", .files = {"0.5 0 1\n1.5 1 2\n"}, "!column 1 holds values"},
    {"a", .files = {"id,from_user,to_user\n0,5,6\n1,6,7\n"}, "!--source 2 --target 3"},
    {"a", .files = {"p,q,src_port,dst_port\n0,1,80,81\n1,2,82,83\n"},
     PATH " src_port:int64=80 82 dst_port:int64=81 83"},
    {"a", .files = {"1700000000 0 1\n1700000001 1 2\n1700000002 2 0\n"}, "!--source 2 --target 3"},
    {"a", .files = {":START_ID(P),role,:END_ID(P),:TYPE\nann,x,bob,K\nbob,y,cy,K\n"}, PEOPLE},
    {"a", .files = {":START_ID(P),:END_ID(M)\n0,1\n1,2\n"}, "!its ends are of two types"},
    {"a", .files = {"Id,Source,Target,Type\n7,0,1,Directed\n8,1,2,Directed\n"},
     PATH " id:int64=7 8"},
    {"a", .files = {"0,2,1\n1,1,2\n2,0,2\n3,2,0\n4,1,1\n"},
     "node 5" EDGES "0>2 1>1 2>0 3>2 4>1 column3:int64=1 2 2 0 1", "?column 1 numbers the rows"},
    {"a", .files = {"idx,a,b\n0,0,1\n1,1,2\n"}, "node 2" EDGES "0>0 1>1 b:int64=1 2",
     "?--source 2 --target 3"},
    {"a", .files = {"step,n0,n1\n5,0,1\n5,1,2\n"}, "node 6" EDGES "5>0 5>1 n1:int64=1 2",
     "?--source 2 --target 3"},
    {"a", .files = {"a,b,c\n0,1,2\n1,2,1\n2,0,7\n0,2,7\n"}, PATH " 2>0 0>2 c:int64=2 1 7 7"},
    {"a", .files = {"a,b|c\nb,c\n"}, "node 4 [a b|c b c]" EDGES "0>1 2>3", "?--split-targets"},
    {"a", .files = {"a\t['b', 'c']\n"}, "node 2 [a ['b', 'c']]" EDGES "0>1", "?--split-targets"},
    {"a --split-targets |", .files = {"a,b|c\nb,c\n"}, "node 3 [a b c]" EDGES "0>1 0>2 1>2"},
    {"a --split-targets ,", .files = {"a\t['b', 'c']\nb\tc\n"},
     "node 3 [a b c]" EDGES "0>1 0>2 1>2"},
    {"a --split-targets ,", .files = {"a,\"[\"\"b\"\", \"\"c\"\"]\"\nb,c\n"},
     "node 3 [a b c]" EDGES "0>1 0>2 1>2"},
    {"a", .files = {"gi|1,gi|2\n"}, "node 2 [gi|1 gi|2]" EDGES "0>1"},
    {"a", .files = {"ann\tFly, The\n"}, "node 2 [ann Fly, The]" EDGES "0>1"},
    {"a", .files = {"from_user,to_user\nann,bob\nbob,cy\n"}, "!first row looks like a header"},
    {"a", .files = {"Who,Whom\nann,bob\nbob,cy\n"},
     "node 5 [Who Whom ann bob cy]" EDGES "0>1 2>3 3>4", "?--header yes or no"},
    {"a --header yes", .files = {"Who,Whom\nann,bob\nbob,cy\n"}, PEOPLE},
    {"a", .files = {"0,\"[1, 2]\"\n1,[2]\n"}, "!--split-targets"},
    {"a", .files = {"0\t1,2\n1\t2\n2\t0,1\n"}, "!--split-targets"},
    {"a --split-targets ,", .files = {"0,\"[1, 2]\"\n1,[2]\n2,[]\n"}, "node 3" EDGES "0>1 0>2 1>2"},
    {"a", .files = {"\"(0, 0)\",\"(0, 1)\"\n"}, "node 2 [(0, 0) (0, 1)]" EDGES "0>1"},
    {"a", .files = {"0704.0001 0704.0002\n0704.0002 0705.0100\n"},
     "node 3 [0704.0001 0704.0002 0705.0100]" EDGES "0>1 1>2"},
};

static const reading_case shapes[] = {
    {"a", .files = {SQUARE}, "!dense adjacency matrix"},
    {"a", .files = {"0 1 1\n1 0 0\n0 1 0\n"}, "!dense adjacency matrix"},
    {"a", .files = {"0 .5 2\n.5 0 3\n2 3 0\n"}, "!dense adjacency matrix"},
    {"a", .files = {",p,q,r\np,0,7,0\nq,0,0,2\nr,4,0,1\n"}, "!dense adjacency matrix"},
    {"a", .files = {",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n"}, "!dense adjacency matrix"},
    {"a", .files = {"p,q,r\n0,1,0\n1,0,1\n0,1,0\n"}, "!dense adjacency matrix"},
    {"a", .files = {"p 0 1 0\nq 1 0 1\nr 0 1 0\n"}, "!dense adjacency matrix"},
    {"a", .files = {"1 0 0 1 0\n0 0 1 1 0\n0 1 0 0 1\n"}, "!dense adjacency matrix"},
    {"a --source 1 --skip-columns 3-", .files = {SQUARE}, "node 2" EDGES "0>1 1>0 0>1 1>0"},
    {"a", .files = {"0 1\n1 0\n"}, "node 2" EDGES "0>1 1>0"},
    {"a", .files = {"0 1 1\n1 2 1\n2 0 1\n"}, PATH " 2>0 column3:int64=1 1 1"},
    {"a", .files = {"0,1,1,2\n1,0,2,1\n"}, "!a transposed list"},
    {"a", .files = {",0,1,2,3\n0,0,1,1,2\n1,1,0,2,1\n"}, "!a transposed list"},
    {"a", .files = {"src,0,1,1,2\ndst,1,0,2,1\n"}, "!a transposed list"},
    {"a", .files = {"0 1 2\n1 2 0\n"}, PATH " column3:int64=2 0", "?a transposed list"},
    {"a", .files = {"0 1 3\n1 0 2\n2 1 3\n3 0 2\n"}, "!an adjacency list"},
    {"a", .files = {"0 1 2 3\n1 2\n2\n3 0 1\n"}, "!adjacency list"},
    {"a", .files = {"ann bob cy\nbob ann cy\ncy ann bob\n"}, "!column 3 names nodes too"},
    {"a", .files = {"ann bob cy\nbob cy dee\n"}, PEOPLE, "?column 3 names nodes too"},
    {"a", .files = {"0: 1\n1: 2\n"}, "!it is an adjacency list"},
    {"a", .files = {"4 4\n2 3\n1 3\n1 2 4\n3\n"}, "!METIS or Chaco"},
    {"a", .files = {"4 6\n2 3 4\n1 3 4\n1 2 4\n1 2 3\n"}, "!METIS or Chaco"},
    {"a", .files = {"4 4\n2 4\n1 3\n2 4\n1 3\n"}, "!a METIS graph"},
    {"a", .files = {"3 4\n0 1\n1 2\n2 0\n0 2\n"}, "!--skip-lines 1 passes it"},
    {"a", .files = {"3 2\nann bob\nbob cy\n"}, "!--skip-lines 1 passes it"},
    {"a", .files = {"3 3 3\n1 2 5\n2 3 6\n3 1 7\n"}, "!--skip-lines 1 passes it"},
    {"a", .files = {"3 2\n0 1\n1 2\n"}, "node 4" EDGES "3>2 0>1 1>2", "?counts of nodes and edges"},
    {"a --skip-lines 0", .files = {"3 2\n0 1\n1 2\n"}, "node 4" EDGES "3>2 0>1 1>2"},
    {"a", .files = {"2\n0 1 0\n1 2 1\n"}, "!OpenKE"},
    {"a", .files = {"Id,Label\n0,ann\n1,bob\n"}, "!a table of nodes"},
    {"a", .files = {"node_id,age,income\n0,30,5\n1,40,6\n"}, "!a table of nodes"},
    {"a", .files = {"5.1,3.5,1.4,0.2\n4.9,3.0,1.4,0.2\n4.7,3.2,1.3,0.2\n"},
     "!column 1 holds values"},
    {"a", .files = {"0 0.5\n1 0.25\n"}, "!column 2 holds values"},
    {"a", .files = {"id,parent_id\n0,1\n1,2\n"}, PATH},
    {"--nodes a", .files = {"0.5,1\n0.25,2\n"}, "!column 1 holds fractions"},
    {"--node-attr x=a", .files = {"1,5\n0,6\n3,7\n2,8\n"}, "node 4 x:int64=1,5 0,6 3,7 2,8",
     "?--id a=1 joins"},
    {"--node-attr x=a --id a=1", .files = {"1,5\n0,6\n3,7\n2,8\n"}, "node 4 x:int64=6 5 8 7"},
    {"--node-attr x=a --id a=none", .files = {"id,v\n1,5\n0,6\n"}, "node 2 x:int64=1,5 0,6"},
    {"a", .files = {"% bip unweighted\n1 1\n2 1\n"},
     "!its KONECT header says that its ends are of two types"},
    {"--edges u__r__t=a --first-id 1", .files = {"% bip unweighted\n1 1\n2 1\n"},
     "u 2; t 1; u__r__t 0>0 1>0"},
    {"a --first-id 1", .files = {"% sym unweighted\n% 2 3 3\n1 2\n2 3\n"}, PATH,
     "?--undirected adds"},
    {"a", .files = {"% asym unweighted\n1 2\n"}, "node 3" EDGES "1>2", "?--first-id 1"},
};

/* A few rows that have a pattern by chance, and other shapes that are as small. */
static const reading_case small_tables[] = {
    {"a", .files = {"ann 1 5\nbob 1 1\ncy 2 2\n"},
     "node 5 [ann 1 bob cy 2]" EDGES "0>1 2>1 3>4 column3:int64=5 1 2"},
    {"a", .files = {"1 t1 3\n3 t1 1\n2 t2 2\n"},
     "node 5 [1 t1 3 2 t2]" EDGES "0>1 2>1 3>4 column3:int64=3 1 2"},
    {"a", .files = {"3 2 view\n2 1 view\n2 3 buy\n"}, "node 4" EDGES "3>2 2>1 2>3"},
    {"a", .files = {"0 1 1 1\n1 2 1 2\n"}, PATH " column3:int64=1 1 column4:int64=1 2"},
    {"a", .files = {"0 1 5 900\n1 2 4 901\n"}, PATH " column3:int64=5 4 column4:int64=900 901"},
    {"a", .files = {"0 1 2\n1 2 0\n2 0 1\n"}, PATH " 2>0 column3:int64=2 0 1",
     "?an adjacency list"},
    {"a", .files = {"0 1 4\n1 2 3\n2 3 1\n3 4 2\n4 0 2\n"},
     "node 5" EDGES "0>1 1>2 2>3 3>4 4>0 column3:int64=4 3 1 2 2"},
    {"a", .files = {"id,friend,f1,f2\n0,1,5,6\n1,2,6,7\n"}, PATH " f1:int64=5 6 f2:int64=6 7"},
    {"a", .files = {"1.1 2.1\n1.2 2.1\n"}, "node 3 [1.1 2.1 1.2]" EDGES "0>1 2>1", "?holds values"},

    {"a", .files = {"0 -- 1\n2 -- 3\n"}, "!--target 3"},
    {"a", .files = {"0 - 1\n1 - 2\n2 - 3\n"}, "!--target 3"},
    {"a", .files = {"1 likes 2\n3 likes 4\n"},
     "node 3 [1 likes 3]" EDGES "0>1 2>1 column3:int64=2 4", "?triples of head"},
    {"a", .files = {"ann likes tea\nann hates pie\nbob likes jam\n"},
     "node 4 [ann likes hates bob]" EDGES "0>1 0>2 3>1", "?triples of head"},
    {"a", .files = {"e 1 2\ne 2 3\n"}, "!--source 2 --target 3"},
    {"a", .files = {"t,i,j\n20,1,2\n40,2,3\n"}, "!--source 2 --target 3"},
    {"a", .files = {"0,1,2,3\n" SQUARE}, "!dense adjacency matrix"},
    {"a", .files = {"0,1,2\n0,1,0\n1,0,1\n0,1,0\n"}, "!dense adjacency matrix"},
    {"a --skip-columns 4", .files = {"1,2,0,0\n0,1,3,0\n0,0,1,4\n2,0,0,1\n"},
     "node 3" EDGES "1>2 0>1 0>0 2>0 column3:int64=0 3 1 0", "?dense adjacency matrix"},
    {"--nodes a",
     .files =
         {"id,x\n0,\"tensor([0.5, 1.])\"\n1,\"array([2., 3.], dtype=float32)\"\n2,\"c(4, 5)\"\n"
          "3,\"[np.float32(6.5), np.int64(7)]\"\n"},
     "node 4 x:float64=0.5,1 2,3 4,5 6.5,7"},
};

static const reading_case formats[] = {
    {"a", .files = {"c a graph\np edge 3 2\ne 1 2\ne 2 3\n"}, "!it is DIMACS"},
    {"a", .files = {"a 1 2 5\na 2 3 6\na 3 1 7\n"}, "!it is DIMACS"},
    {"a --skip-lines 1 --source 2 --target 3 --first-id 1", .files = {"p edge 3 2\ne 1 2\ne 2 3\n"},
     PATH},
    {"a", .files = {"*Vertices 3\r\n1 \"p\"\r\n2 \"q\"\r\n3 \"r\"\r\n*Arcs\r\n1 2\r\n"},
     "!a Pajek network"},
    {"a", .files = {"*Vertices 3\n*Edges\n1 2\n2 3\n"}, "!a Pajek network"},
    {"a --first-id 1", .files = {"*Arcs\n1 2\n2 3\n3 1\n1 3\n"}, PATH " 2>0 0>2"},
    {"a", .files = {"Creator \"me\"\ngraph\n[\n node [\n id 0\n ]\n]\n"}, "!it is GML"},
    {"a", .files = {"graph [\n directed 1\n edge [\n source 0\n target 1\n ]\n]\n"}, "!it is GML"},
    {"a", .files = {"\xef\xbb\xbf<graphml>\n<edge source=\"a\"/>\n"}, "!GraphML"},
    {"a", .files = {"// made by hand\ndigraph G {\n a -> b;\n}\n"}, "!Graphviz DOT"},
    {"a", .files = {"graph{a--b}"}, "!Graphviz DOT"},
    {"a", .files = {"<x:a> <x:p> <x:b> .\n<x:b> <x:p> <x:c> .\n"}, "!N-Triples"},
    {"a", .files = {"@prefix x: <x:> .\nx:a x:p x:b .\n"}, "!Turtle"},
    {"a", .files = {" { \"u\": 0, \"v\": 1 }\n"}, "!JSON"},
    {"a", .files = {"[[0, 1], [1, 2]]"}, "!JSON"},
    {"a", .files = {"[0, 1]\n[1, 2]\n"}, "!pairs in brackets"},
    {"a", .files = {"(0,1),\n(1,2)\n"}, "!pairs in brackets"},
    {"a", .files = {"# header\nLEDA.GRAPH\nstring\nint\n-1\n2\n|{a}|\n|{b}|\n1\n1 2 0 |{4}|\n"},
     "!a LEDA graph"},
    {"a", .files = {"DL n=3\nformat = edgelist1\ndata:\n1 2\n2 3\n"}, "!UCINET"},
    {"a", .files = {"1 3:0.5 7:1\n0 2:1 4:2\n"}, "!libsvm"},
    {"a", .files = {"1 ann\n2 bob\n#\n1 2\n"}, "!Trivial Graph Format"},
    {"a", .files = {"t # 0\nv 0 1\nv 1 1\ne 0 1 2\n"}, "!gSpan"},
    {"a", .files = {"nodedef>name VARCHAR,label VARCHAR\np,q\n"}, "!GDF"},
    {"a", .files = {"graph theory\ntheory [x]\n"}, "node 3 [graph theory [x]]" EDGES "0>1 1>2"},
    {"a", .files = {"[deleted],bob\n{4F-A1},bob\n"},
     "node 3 [[deleted] bob {4F-A1}]" EDGES "0>1 2>1"},
    {"a", .files = {"0 1 {}\n1 2 {}\n"}, PATH},
};

static const reading_case first_ids[] = {
    {"a --node-attr y=b", .files = {FROM_ONE, "10\n20\n30\n"},
     "!ids that start at 1 need --first-id 1"},
    {"a --node-attr y=b --keys", .files = {FROM_ONE, "10\n20\n30\n"},
     "!drop --keys and pass --first-id 1"},
    {"a --node-attr y=b --first-id 1", .files = {FROM_ONE, "10\n20\n30\n"},
     "node 3 y:int64=10 20 30" EDGES "0>2 2>0 2>1 1>2"},
    {"--nodes a --node-set s=b --map c --first-id 1",
     .files = {"id,w\n2,6\n1,5\n", "2\n", "id,part\n2,0\n1,1\n"},
     "node 2 w:int64=5 6 {s 1} map=1 0"},
    {"--edges u__r__t=a --first-id t=10", .files = {"0,11\n"}, "u 1; t 2; u__r__t 0>1"},
    {"a --node-set s=b --first-id 1",
     .files = {"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "2\n"},
     "node 2 {s 1}" EDGES "0>1"},
    {"a --first-id 1", .files = {"1,2\n2,0\n"}, "!a, line 2: the id 0 is below --first-id 1"},
    {"a --first-id 1 --node-count 2", .files = {"1,3\n"},
     "!the id 3 is not a row number of 'node', which has 2 nodes, counted from 1"},
    {"--nodes a --first-id 1", .files = {"id\n1\n2\n2\n"}, "!the node 2 is repeated"},
    {"a --first-id 1", .files = {"p q\n"}, "!--first-id 1 matches no ids that are row numbers"},
    {"a --node-attr y=b", .files = {"q p\n", "1\n2\n"}, "!the rows of b have no ids"},
    {"a --node-attr y=b --keys", .files = {"70 50\n", "1\n2\n"}, "!the rows of b have no ids"},
    {"a --nodes b --fill w=0 --node-attr y=c", .files = {"q p\n", "id,w\np,1\n", "1\n2\n"},
     "!the rows of c have no ids"},
    {"a --node-attr y=b --keys", .files = {"1 2\n", "5\n6\n"},
     "node 2 [1 2] y:int64=5 6" EDGES "0>1"},
    {"a --map b", .files = {"q p\n", "1\n0\n"}, "node 2 [q p] map=1 0" EDGES "0>1",
     "?write it as id,part"},
};

static const reading_case cells[] = {
    {"--nodes a", .files = {"id,x\n1,\"0.5,0.25,0.75\"\n0,\"1,2,3\"\n"},
     "node 2 x:float64=1,2,3 0.5,0.25,0.75", "lists of 3"},
    {"--nodes a", .files = {"id,x\n0,[1 2]\n1,\"[ 3\n 4.5 ]\"\n2,\n"},
     "node 3 x:float64=1,2 3,4.5 nan,nan"},
    {"--nodes a", .files = {"id\tx\n0\t{255,128,100}\n1\t0;0;255\n"},
     "node 2 x:int64=255,128,100 0,0,255"},
    {"--nodes a", .files = {"0,7,\"1,2.5\",cat\n1,8,\"3,nan\",dog\n"},
     "node 2 x:float64=7,1,2.5 8,3,nan y:int64=0cat 1dog"},
    {"--node-attr x=a", .files = {"embedding\n\"0.5,0.25\"\n\"1,2\"\n"},
     "node 2 x:float64=0.5,0.25 1,2"},
    {"--nodes a", .files = {"id,x,w\n0,\"1,0\",0.5\n1,\"1,10\",1.5\n"},
     "!--list-columns 2 makes them vectors"},
    {"--nodes a --list-columns x", .files = {"id,x,w\n0,\"1,0\",0.5\n1,\"1,10\",1.5\n"},
     "node 2 x:int64=1,0 1,10 w:float64=0.5 1.5"},
    {"--nodes a --list-columns none", .files = {"id,x,w\n0,\"1,0\",0.5\n1,\"1,10\",1.5\n"},
     "node 2 x:float64=1 1.1 w:float64=0.5 1.5"},
    {"--nodes a", .files = {"id,x\n0,\"1,0\"\n1,\"1,10\"\n"}, "node 2 x:float64=1 1.1",
     "?may be lists"},
    {"--nodes a", .files = {"id,x\n0,\"255,128,100\"\n"}, "node 1 x:int64=255128100",
     "?may be lists"},
    {"--nodes a --decimal point", .files = {"id,x\n0,\"255,128,100\"\n"},
     "node 1 x:int64=255128100"},
    {"--nodes a", .files = {"id,x\n0,\"1,234,567\"\n1,\"52,300\"\n"},
     "node 2 x:int64=1234567 52300"},
    {"--nodes a", .files = {"id,x\n0,\"1,5\"\n1,\"2,25\"\n"}, "node 2 x:float64=1.5 2.25"},
    {"--nodes a --text-columns x", .files = {"id,x\n0,1 2\n"}, "node 1 x:int64=01 2"},
    {"--nodes a", .files = {"id,x\n0,0.5 1\n1,1 2 3\n"}, "!not all of one length"},
    {"--nodes a", .files = {"id,x\n0,\"[[0.5, 1], [2, 3]]\"\n"}, "!in quotes or in other lists"},
    {"--nodes a", .files = {"id,x\n0,\"['0.5', '1']\"\n"}, "!in quotes or in other lists"},
    {"--nodes a", .files = {"id\tx\n0\t[[1]]\n"}, "node 1 x:int64=0[[1]]", "?in other lists"},
    {"--nodes a --list-columns x", .files = {"id,x\n0,0.5 1\n1,1 2 3\n"},
     "!line 3: '1 2 3' in column 2 (x) is not a list of 2 numbers"},
    {"a", .files = {"u,v,f\n0,1,[1 2]\n1,2,[3 4]\n"}, PATH, "--list-columns keeps them"},
    {"a --edge-columns f=f", .files = {"u,v,f\n0,1,[1 2]\n1,2,[3 4]\n"}, PATH " f:int64=1,2 3,4"},

    {"a", .files = {"u,v,plane\n0,1,320\n1,2,737\n2,0,CR2\n"}, PATH " 2>0", "it holds codes"},
    {"a --edge-columns p=3", .files = {"u,v,plane\n0,1,320\n1,2,737\n2,0,CR2\n"},
     "!'CR2' in column 3 (plane) is not a number"},
    {"a", .files = {"u,v,weight\n0,1,320\n1,2,737\n2,0,7O\n"},
     "!'7O' in column 3 (weight) is not a number"},
    {"a", .files = {"0,1,-9223372036854775808\n1,2,5\n"},
     PATH " column3:int64=-9223372036854775808 5"},
    {"a --fill w=7", .files = {"u,v,w\n0,1,-9223372036854775808\n1,2,\n"},
     PATH " w:int64=-9223372036854775808 7"},
    {"a", .files = {"u,v,w\n0,1,-9223372036854775808\n1,2,\n"},
     PATH " w:float64=-9223372036854775808 nan"},
    {"a", .files = {"0,1,-7640891576956012809\n1,2,5\n"},
     PATH " column3:int64=-7640891576956012809 5"},
    {"a --fill w=7", .files = {"u,v,w\n0,1,-7640891576956012809\n1,2,\n"}, "!cannot hold both"},
    {"a", .files = {"\"a\",\"a \"\n\" a\", a \n"}, "node 3 [a a   a]" EDGES "0>1 2>0",
     "part of its keys"},
    {"a", .files = {"\" 0\",\"1 \"\n1,2\n"}, PATH},

    {"a", .files = {"\x80,\x81\n"}, "node 2 [€ \xc2\x81]" EDGES "0>1",
     "a, line 1: text that is not UTF-8 is read as CP1252"},
    {"a --encoding KOI8-R", .files = {"\xc4\xc1,\xce\xc5\xd4\n"}, "node 2 [да нет]" EDGES "0>1"},
    {"a --encoding SHIFT_JIS", .files = {"\x83\x7c|\x95\x5c\n"}, "node 2 [ポ 表]" EDGES "0>1"},
    {"a --encoding utf-8", .files = {"p,q\nq,\xeb\n"},
     "!a, line 2: this is truncated or damaged utf-8"},
    {"a --encoding klingon", .files = {"p,q\n"}, "!no encoding 'klingon'"},
};

static const reading_case rows[] = {
    {"--node-attr x=a", .files = {",\n1,2\n3,4\n"}, "node 3 x:float64=nan,nan 1,2 3,4",
     "?--node-count"},
    {"--node-attr x=a", .files = {"1,2\n3,4\n,\n"}, "node 3 x:float64=1,2 3,4 nan,nan",
     "?--node-count"},
    {"--node-attr x=a --node-count 2", .files = {",\n1,2\n3,4\n,\n"}, "node 2 x:int64=1,2 3,4"},
    {"--node-attr x=a --node-attr y=b", .files = {",\n1,2\n,\n,\n", "5\n6\n7\n"},
     "node 3 x:float64=nan,nan 1,2 nan,nan y:int64=5 6 7"},
    {"--node-attr x=a --node-count 2 --fill x=9", .files = {"p,q\n1,2\n,\n"},
     "node 2 x:int64=1,2 9,9"},
    {"b --node-attr x=a", .files = {"1,2\n,\n,\n,\n", "0 1\n1 2\n"},
     "node 3 x:float64=1,2 nan,nan nan,nan" EDGES "0>1 1>2", "?--node-count"},
    {"--node-attr x=a", .files = {"p,q\n1,2\n,\n"}, "node 1 x:int64=1,2"},
    {"--node-attr x=a", .files = {"NA,\n1,2\n"}, "node 2 x:float64=nan,nan 1,2"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", ",\n1,2\n"}, PATH " w:float64=nan,nan 1,2"},

    {"--nodes a", .files = {"id,w\np,1\nq,2.5\nTotal,3.5\n\n"}, "node 2 [p q] w:float64=1 2.5",
     "skipped as totals"},
    {"--nodes a --keys", .files = {"id,w\n7,1\n8,2\nTOTAL:,9\n"}, "node 2 [7 8] w:int64=1 2"},
    {"a", .files = {"u,v,w\n0,1,5\n1,2,6\nTotal,,11\n"}, PATH " w:int64=5 6"},
    {"--nodes a", .files = {"id,w\nBP,1\nShell,2\nTotal,7\n"},
     "node 3 [BP Shell Total] w:int64=1 2 7", "?--totals yes or no"},
    {"--nodes a --totals no", .files = {"id,w\np,1\nq,2\nTotal,3\n"},
     "node 3 [p q Total] w:int64=1 2 3"},
    {"--nodes a --totals yes", .files = {"id,w\np,1\nq,2\nAll,9\n"}, "node 2 [p q] w:int64=1 2"},
    {"--nodes a", .files = {"id,w\np,1\nq,2\nTotal,3\nr,4\n"},
     "node 4 [p q Total r] w:int64=1 2 3 4"},

    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "src,dst,w\n1,2,6\n0,1,5\n"},
     PATH " w:int64=5 6"},
    {"a --edge-attr f=b", .files = {"ann bob\nbob cy\n", "p,to,from,q\n3,cy,bob,4\n1,bob,ann,2\n"},
     PEOPLE " f:int64=1,2 3,4"},
    {"a --edge-attr w=b --first-id 1", .files = {"1 2\n2 3\n1 2\n", "u,v,t,w\n2,3,0,6\n1,2,0,5\n"},
     PATH " 0>1 w:int64=5 6 5"},
    {"a --edge-attr w=b", .files = {"0 1\n0 1\n", "u,v,w\n0,1,5\n0,1,6\n"},
     "node 2" EDGES "0>1 0>1 w:int64=5 6"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "1,2,0.5\n0,1,5\n"},
     "!--source b=1 --target b=2 joins"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "2,1,0.5\n1,0,5\n"},
     "!--source b=2 --target b=1 joins"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "0.5,1,2\n5,0,1\n"},
     "!--source b=2 --target b=3 joins"},
    {"a --edge-attr w=b", .files = {"0 1\n1 0\n", "1,0,0\n0,1,0\n"},
     "node 2" EDGES "0>1 1>0 w:int64=1,0,0 0,1,0"},
    {"a --edge-attr w=b --source b=1 --target b=2", .files = {"0 1\n1 2\n", "1,2,6\n0,1,5\n"},
     PATH " w:int64=5 6"},
    {"a --edge-attr w=b --source b=none", .files = {"0 1\n1 2\n", "u,v,w\n1,2,6\n0,1,5\n"},
     PATH " w:int64=1,2,6 0,1,5"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "0,0,6\n1,0,5\n"}, PATH " w:int64=0,0,6 1,0,5"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "u,v,w\n.5,.25,6\n1.5,2,5\n"},
     PATH " w:float64=0.5,0.25,6 1.5,2,5"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n", "u,v,w\n2,1,6\n0,1,5\n"},
     "!a, line 2: the edge has no row in b"},
    {"a --edge-attr w=b", .files = {"0 1\n", "u,v,w\n1,0,6\n0,1,5\n"},
     "!b, line 2: 'node__to__node' has no edge with these ends"},
    {"a --edge-attr w=b", .files = {"0 1\n1 2\n0 1\n", "u,v,w\n0,1,5\n0,1,6\n1,2,7\n"},
     "!b, line 3 has the same ends as b, line 2"},
};

TEST_EACH(reads_triples, triples)
TEST_EACH(finds_the_ends_or_refuses, ends)
TEST_EACH(knows_other_shapes, shapes)
TEST_EACH(judges_small_tables, small_tables)
TEST_EACH(names_other_formats, formats)
TEST_EACH(counts_ids_from_the_first, first_ids)
TEST_EACH(reads_cells_as_meant, cells)
TEST_EACH(keeps_rows_with_their_owners, rows)

START_TEST(a_files_name_tells_its_format)
{
    put_text("net.sif", "ann pp bob\ncy pd dee\n");
    check_case(&(reading_case){.words = "net.sif",
                               .result = "node 4 [ann bob cy dee]" EDGES
                                         "0>1 2>3 relation:int64=1pp 0pd"});
    put_text("net.sif", "ann pp bob cy\ncy pd dee\n");
    check_case(&(reading_case){.words = "net.sif", .result = "!It is SIF"});
    put_text("MUTAG_A.txt", "2, 1\n1, 2\n");
    check_case(&(reading_case){"MUTAG_A.txt", {0}, "node 3" EDGES "2>1 1>2", "?TUDataset"});
    check_case(
        &(reading_case){.words = "MUTAG_A.txt --first-id 1", .result = "node 2" EDGES "1>0 0>1"});
}
END_TEST

START_TEST(arrays_count_from_the_first_id_too)
{
    rh_i_input *input = NULL;
    assert_ok(rh_i_input_create(&input));
    assert_ok(rh_i_input_add_array(input, "edge_index", RH_INT32, 2, (int64_t[]){2, 3},
                                   (int32_t[]){1, 2, 3, 2, 3, 1}));
    assert_ok(
        rh_i_input_add_array(input, "y", RH_INT64, 1, (int64_t[]){3}, (int64_t[]){10, 20, 30}));
    assert_ok(
        rh_i_input_add_array(input, "train_idx", RH_UINT8, 1, (int64_t[]){1}, (uint8_t[]){3}));
    assert_ok(read_more(input, "--first-id 1"));
    ck_assert_str_eq(show_graph(), "node 3 y:int64=10 20 30 {train 2}" EDGES "0>1 1>2 2>0");
}
END_TEST

/* Random graphs of many sizes, sorted or not, with or without names and a third column. */
START_TEST(ordinary_edge_lists_get_no_warning)
{
    rh_i_random random = {rh_i_subkey(4, (uint64_t)_i)};
    int nodes = 30 + pick(&random, 300);
    int edges = nodes * (2 + pick(&random, 5));
    int first = pick(&random, 2);
    int third = pick(&random, 5);
    bool is_sorted = pick(&random, 2);
    const char *stem = pick(&random, 3) ? "" : "n";
    rh_i_buffer text = {0};
    for (int i = 0; i < edges; i++) {
        int values[] = {0, 1, 1 + pick(&random, 5), pick(&random, 1000), 1700000000 + i};
        rh_i_buffer_print(&text, "%s%d %s%d", stem,
                          first + (is_sorted ? i * nodes / edges : pick(&random, (size_t)nodes)),
                          stem, first + pick(&random, (size_t)nodes));
        rh_i_buffer_print(&text, third ? " %d\n" : "\n", values[third]);
    }
    put_text("a", text.data);
    rh_i_buffer_free(&text);
    assert_ok(read_graph("a"));
    ck_assert_int_eq(graph.types[RH_EDGE][0]->count, edges);
    ck_assert_msg(!strstr(notices.data, "warning") && !strstr(notices.data, "triples"), "%s",
                  notices.data);
}
END_TEST

/* A relation's number or a small time comes first, and some of those are ids of nodes too. */
START_TEST(numbers_before_the_ends_get_a_warning)
{
    rh_i_random random = {rh_i_subkey(5, (uint64_t)_i)};
    rh_i_buffer text = {0};
    for (int i = 0; i < 600; i++)
        rh_i_buffer_print(&text, "%d %d %d\n", _i % 2 ? pick(&random, 11) : i / 20 * 20,
                          pick(&random, 200), pick(&random, 200));
    put_text("a", text.data);
    rh_i_buffer_free(&text);
    assert_ok(read_graph("a"));
    ck_assert_msg(strstr(notices.data, "--source 2 --target 3"), "%s", notices.data);
}
END_TEST

static void add_tests(TCase *tests)
{
    add_reading_fixture(tests);
    tcase_add_loop_test(tests, reads_triples, 0, RH_I_COUNT_OF(triples));
    tcase_add_loop_test(tests, finds_the_ends_or_refuses, 0, RH_I_COUNT_OF(ends));
    tcase_add_loop_test(tests, knows_other_shapes, 0, RH_I_COUNT_OF(shapes));
    tcase_add_loop_test(tests, judges_small_tables, 0, RH_I_COUNT_OF(small_tables));
    tcase_add_loop_test(tests, names_other_formats, 0, RH_I_COUNT_OF(formats));
    tcase_add_loop_test(tests, counts_ids_from_the_first, 0, RH_I_COUNT_OF(first_ids));
    tcase_add_loop_test(tests, reads_cells_as_meant, 0, RH_I_COUNT_OF(cells));
    tcase_add_loop_test(tests, keeps_rows_with_their_owners, 0, RH_I_COUNT_OF(rows));
    tcase_add_test(tests, a_files_name_tells_its_format);
    tcase_add_test(tests, arrays_count_from_the_first_id_too);
    tcase_add_loop_test(tests, ordinary_edge_lists_get_no_warning, 0, 60);
    tcase_add_loop_test(tests, numbers_before_the_ends_get_a_warning, 0, 6);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
