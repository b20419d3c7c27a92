import cc.mallet.topics.ParallelTopicModel;
import cc.mallet.topics.TopicAssignment;
import cc.mallet.types.Alphabet;
import cc.mallet.types.FeatureSequence;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.logging.Level;

/** Times MALLET's sweeps alone, which its command cannot do. Prints the seconds, then each topic. */
public class MalletSweeps {
    public static void main(String[] arguments) throws Exception {
        Alphabet terms = new Alphabet();
        InstanceList documents = new InstanceList(terms, null);
        for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
            FeatureSequence tokens = new FeatureSequence(terms);
            for (String term : line.split(" ")) tokens.add(term);
            documents.add(new Instance(tokens, null, null, null));
        }
        model(documents, arguments, 3).estimate(); // Let the JIT compile.
        ParallelTopicModel model = model(documents, arguments, Integer.parseInt(arguments[4]));
        ThreadMXBean clock = ManagementFactory.getThreadMXBean(); // One thread runs the sweeps.
        long start = clock.getCurrentThreadCpuTime();
        model.estimate();
        StringBuilder out = new StringBuilder().append((clock.getCurrentThreadCpuTime() - start) / 1e9);
        for (TopicAssignment document : model.getData()) {
            for (int token = 0; token < document.topicSequence.getLength(); token++) {
                out.append(' ').append(document.topicSequence.getIndexAtPosition(token));
            }
        }
        System.out.println(out);
    }

    static ParallelTopicModel model(InstanceList documents, String[] arguments, int sweeps) {
        int topics = Integer.parseInt(arguments[1]);
        double alpha = Double.parseDouble(arguments[2]), beta = Double.parseDouble(arguments[3]);
        ParallelTopicModel.logger.setLevel(Level.OFF);
        ParallelTopicModel model = new ParallelTopicModel(topics, topics * alpha, beta);
        model.setRandomSeed(Integer.parseInt(arguments[5]));
        model.addInstances(documents);
        model.setNumThreads(1);
        model.setOptimizeInterval(0);
        model.setTopicDisplay(0, 0);
        model.printLogLikelihood = false;
        model.setNumIterations(sweeps);
        return model;
    }
}
