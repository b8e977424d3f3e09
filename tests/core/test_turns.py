from concurrent.futures import ThreadPoolExecutor, wait

from retinue.core.turns import Turns


def test_one_more_than_the_count_waits_until_a_turn_is_passed_on():
    turns = Turns(2, seconds=60)
    turns.take("first")
    turns.take("second")

    with ThreadPoolExecutor() as threads:
        third = threads.submit(turns.take, "third")
        turns.pass_on("one that has no turn")
        assert wait([third], timeout=0.05).not_done

        turns.pass_on("second")
        assert wait([third], timeout=30).done


def test_holders_that_never_pass_their_turn_on_hold_up_nobody():
    turns = Turns(1, seconds=0.001)

    with ThreadPoolExecutor(20) as threads:
        assert not wait([threads.submit(turns.take, holder) for holder in range(20)], timeout=30).not_done
