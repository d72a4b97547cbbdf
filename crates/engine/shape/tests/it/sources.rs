//! Symbols.

use crate::shape;

#[test]
fn each_language_gives_its_symbols() {
    let cases = [
        (
            "a.rs",
            "use a;\npub(crate) const N: u8 = 1;\n\
             impl<T> A for B<T> {\n    pub const fn f() {\n        fn no() {}\n    }\n}\n/*\n\
             fn no() {}\n*/\n",
            "2 const N;3 impl A for B<T>;  4 fn f",
        ),
        (
            "a.py",
            "MAX = 1\n\"\"\"\ndef no():\n\"\"\"\n@x\n\
             class A(B):\n    async def f(\n        a,\n    ):\n        def no(): pass\n",
            "1 MAX;6 class A;  7 def f",
        ),
        (
            "a.ts",
            "export default async function f() {}\nexport const g = () => 1;\n\
             class A {\n  private h(a) {\n    if (a) {}\n  }\n}\nf();\n",
            "1 function f;2 const g;3 class A;  4 h()",
        ),
        (
            "A.java",
            "package a;\n@Entity\npublic class A {\n  int n = f();\n  @Get(\"/\")\n  public \
             List<B> all(int a) {\n    return g(a);\n  }\n}\n",
            "3 class A;  6 all()",
        ),
        (
            "a.kt",
            "data class A(val n: Int) {\n    suspend fun f() {}\n}\nenum class B\n",
            "1 class A;  2 fun f;4 class B",
        ),
        ("a.go", "func (s *Server) Run() {\n}\ntype A struct {\n}\n", "1 func Server.Run;3 type A"),
        (
            "a.cpp",
            "#include <a>\n#define N 1\nnamespace n {\nclass A {\npublic:\n  void f();\n};\n}\n\
             static struct b *g(void)\n{\n  h();\n}\n",
            "2 #define N;3 namespace n;4 class A;  6 f();9 g()",
        ),
        (
            "a.cs",
            "namespace N\n{\n  public class A\n  {\n    public int B { get; }\n    void F<T>() \
             {}\n  }\n}\n",
            "1 namespace N;3 class A;  5 B;  6 F()",
        ),
        (
            "a.rb",
            "module M\n  class A < B\n    def ok?\n    end\n  end\nend\n",
            "1 module M;2 class A;  3 def ok?",
        ),
        (
            "a.php",
            "<?php\nfinal class A {\n  public static function f() {}\n}\n",
            "2 class A;  3 function f",
        ),
        (
            "a.swift",
            "@main struct A {\n  var n = 1\n  static func f() {}\n}\n",
            "1 struct A;  3 func f",
        ),
        ("a.sh", "f() {\n  g\n}\nfunction h {\n}\necho $(f)\n", "1 f();4 function h"),
        (
            "a.sql",
            "CREATE TABLE IF NOT EXISTS a(\n  b int);\ncreate unique index i on a(b);\n",
            "1 table a;3 index i",
        ),
    ];
    for (name, text, symbols) in cases {
        let shape = shape(name, text);
        assert_eq!(shape.lines().skip(2).collect::<Vec<_>>().join(";"), symbols, "{name}");
    }
}
