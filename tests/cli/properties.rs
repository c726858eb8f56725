//! The promises, over generated workloads and policies.

use crate::common::{generated, loses_nothing, objects, stream};

#[test]
fn a_second_run_changes_nothing_and_filling_loses_no_value() {
    let mut changed = 0;
    for case in generated::cases(1000) {
        let input = stream(std::slice::from_ref(&case.workload));
        let context = format!("{}{input}", case.policy);
        let output = match caulk::filter(&input, Some(&case.policy)) {
            Ok(filtered) => filtered.manifests,
            Err(error) => panic!("{error}\n{context}"),
        };
        assert_eq!(caulk::filter(&output, Some(&case.policy)).unwrap().manifests, output, "{context}");
        assert!(!case.only_fills || loses_nothing(&[case.workload], &objects(&output)), "{context}{output}");
        changed += usize::from(output != input);
    }
    assert!(changed > 900, "only {changed} cases changed anything");
}
