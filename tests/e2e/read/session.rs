use crate::support::Project;

#[test]
fn the_overview_does_not_count_a_fault_of_the_assembler_against_project_4() {
    let project = Project::cold();
    let table = "[frontend.mine]\nfrom = 'asm'\nto = 'hack'\ninputs = ['words']\n\
                 run = ['cat', 'words']\noutput = 'stdout'";
    project
        .write("hackbuild.toml", table)
        .write("words", "0000000000000001\n")
        .write("04/Mult.asm", "@2\n")
        .write("04/Fill.asm", "D=D*A\n")
        .write("06/Add.asm", "@1\n");
    project.run(&["test"]).expect_status(1).expect_text(
        "04         1 failed (Fill.asm)\n\
         06         1 passed\n\
         assembler  1 failed (Mult.asm)\n",
    );
}
